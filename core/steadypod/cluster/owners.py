"""From a pod to its workload and namespace, whose annotations it does not carry."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from prometheus_client import Counter

from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.cache import ReadThrough
from steadypod.cluster.installation import Installation
from steadypod.kube.objects import Json, Key, controller_of, labels_of, uid_of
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


class Owners:
    def __init__(self, api: Api, installation: Installation, fresh_seconds: float = _FRESH_SECONDS) -> None:
        self._api = api
        self._installation = installation
        self._chains = ReadThrough(self._read_chain, _SIZE, fresh_seconds)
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
        LOOKUPS.inc()
        workload, namespace = await asyncio.gather(
            self._read_workload(chain), self._api.get(Key("Namespace", "", chain.namespace))
        )
        return workload, self._installation.config.namespace_level(namespace)

    async def _read_workload(self, chain: _Chain) -> Workload | None:
        owner = await self._read_owner(chain.namespace, chain._asdict()) if chain.name else None
        if owner and (parent := parent_of(owner)):
            owner = await self._read_owner(chain.namespace, parent) or owner
        return Workload.of(owner) if owner else None

    async def _read_owner(self, namespace: str, reference: Json) -> Json | None:
        found = await self._api.get(Key(reference["kind"], namespace, reference["name"]))
        return found if found and uid_of(found) == reference["uid"] else None

    async def _read_claim(self, key: Key) -> bool:
        return is_shared(await self._api.get(key) or {})


def _chain_of(pod: Json, namespace: str) -> _Chain:
    owner = controller_of(pod)
    if owner is None or not is_workload(owner):
        return _Chain(namespace[:_LONGEST_NAME])
    revision = labels_of(pod).get("controller-revision-hash", "")
    # The pod has not been validated yet, and the cache must stay small whatever it claims.
    parts = (namespace, owner["kind"], owner["name"], owner["uid"], revision)
    return _Chain(*[part[:_LONGEST_NAME] for part in parts])
