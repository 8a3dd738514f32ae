"""From a pod to its workload and namespace, whose annotations it does not carry."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from prometheus_client import Counter

from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.cache import ReadThrough
from steadypod.cluster.installation import Installation
from steadypod.kube.objects import Json, Key, controller_of, key_of, labels_of, uid_of
from steadypod.kube.pods import claim_names
from steadypod.kube.volumes import is_shared
from steadypod.model.context import Context
from steadypod.model.workloads import Workload, is_workload, parent_of
from steadypod.settings.levels import Annotations

LOOKUPS = Counter("steadypod_owner_lookups", "Owner chains read from the API server.")

_SIZE = 4096
_FRESH_SECONDS = 5
_LONGEST_NAME = 253


class _Chain(NamedTuple):
    """Where an owner chain starts. Every rollout starts a new one, so its pods never get stale settings."""

    namespace: str
    kind: str = ""
    name: str = ""
    uid: str = ""
    revision: str = ""
    deployment: str = ""
    """The one that the names suggest."""


class Lineage(NamedTuple):
    workload: Json | None
    namespace: Json | None
    revision: Json | None = None
    """The ReplicaSet or ReplicationController between the workload and the pod."""


class Owners:
    def __init__(self, api: Api, installation: Installation) -> None:
        self._api = api
        self._installation = installation
        self._chains = ReadThrough(self._read_chain, _SIZE, _FRESH_SECONDS)
        self._claims = ReadThrough(self._read_claim, _SIZE, _FRESH_SECONDS)

    async def context_of(self, pod: Json, namespace: str, seconds: float) -> Context:
        """Raises ApiError if the answer is not known within `seconds`."""
        deadline = time.monotonic() + seconds
        workload, inherited = await self._chains.get(_chain_of(pod, namespace), deadline)
        context = Context.of(self._installation.config, workload, inherited, pod)
        # Claims matter only if nothing else has made the pod exclusive.
        if not (context.settings.enabled and workload and workload.max_surge):
            return context
        shared = []
        for name in claim_names(pod):
            claim = Key("PersistentVolumeClaim", namespace, name[:_LONGEST_NAME])
            with suppress(ApiError):  # The pod is then exclusive, but still gets the rest.
                if await self._claims.get(claim, deadline):
                    shared.append(name)
        return context.sharing(shared) if shared else context

    async def _read_chain(self, chain: _Chain) -> tuple[Workload | None, Annotations | None]:
        workload, namespace, _ = await _follow(self._api, chain)
        return Workload.of(workload) if workload else None, self._installation.config.namespace_level(
            namespace
        )

    async def _read_claim(self, key: Key) -> bool:
        return is_shared(await self._api.get(key) or {})


async def lineage_of(api: Api, pod: Json) -> Lineage:
    """Past the cache."""
    return await _follow(api, _chain_of(pod, key_of(pod).namespace))


def likely_workload(pod: Json) -> Key:
    """By the names alone. It need not exist."""
    chain = _chain_of(pod, key_of(pod).namespace)
    return Key(
        "Deployment" if chain.deployment else chain.kind, chain.namespace, chain.deployment or chain.name
    )


async def _follow(api: Api, chain: _Chain) -> Lineage:
    """A controller's worker waits for this, so the likely Deployment is read along with its ReplicaSet."""

    async def read(kind: str, name: str) -> Json | None:
        return await api.get(Key(kind, chain.namespace, name)) if name else None

    LOOKUPS.inc()
    owner, parent, namespace = await asyncio.gather(
        read(chain.kind, chain.name),
        read("Deployment", chain.deployment),
        api.get(Key("Namespace", "", chain.namespace)),
    )
    if owner is None or uid_of(owner) != chain.uid:
        return Lineage(None, namespace)
    if not (reference := parent_of(owner)):
        return Lineage(owner, namespace)
    if (reference["kind"], reference["name"]) != ("Deployment", chain.deployment):
        parent = await read(reference["kind"], reference["name"])
    if parent is None or uid_of(parent) != reference["uid"]:
        return Lineage(owner, namespace)
    return Lineage(parent, namespace, owner)


def _chain_of(pod: Json, namespace: str) -> _Chain:
    owner = controller_of(pod)
    if owner is None or not is_workload(owner):
        return _Chain(namespace[:_LONGEST_NAME])
    labels = labels_of(pod)
    stem, _, suffix = owner["name"].rpartition("-")
    revision = labels.get("controller-revision-hash", "")
    deployment = stem if suffix == labels.get("pod-template-hash") else ""
    # The pod has not been validated yet, and the cache must stay small whatever it claims.
    parts = (namespace, owner["kind"], owner["name"], owner["uid"], revision, deployment)
    return _Chain(*[part[:_LONGEST_NAME] for part in parts])
