"""Reading a cluster, for the commands that need one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TypeVar

from steadypod.cluster import installation
from steadypod.cluster.api import Api, ApiError, plural_of
from steadypod.cluster.loader import Loader
from steadypod.cluster.transport import NoClusterError
from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key, key_of, name_of, quoted
from steadypod.kube.pods import node_name
from steadypod.model.nodes import Node
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import parent_of
from steadypod.settings.config import Config
from steadypod_cli.analysis import inventory
from steadypod_cli.concurrency import each
from steadypod_cli.errors import UserError
from steadypod_cli.options import Scope
from steadypod_cli.terminal import complain

T = TypeVar("T")

_SHORT_NAMES = {
    "deploy": "Deployment",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "rs": "ReplicaSet",
    "rc": "ReplicationController",
    "dc": "DeploymentConfig",
    "ro": "Rollout",
}
_KINDS = _SHORT_NAMES | {name: kind for kind in API_VERSIONS for name in (kind.lower(), plural_of(kind))}
_SURROUNDINGS = (
    "Service",
    "PodDisruptionBudget",
    "Ingress",
    "Route",
    "PersistentVolumeClaim",
    "ResourceQuota",
)


@dataclass
class Cluster:
    api: Api
    scope: Scope
    config: Config = field(default_factory=Config)
    installed: bool | None = None
    """None if the user may not look."""
    nodes: list[Json] = field(default_factory=list)
    """As read for the snapshots, if the user may list them."""

    @property
    def namespace(self) -> str:
        """Empty for all."""
        return "" if self.scope.all_namespaces else self.scope.namespace or self.api.namespace

    def key(self, reference: str) -> Key:
        """Read KIND/NAME as kubectl does."""
        spelling, _, name = reference.strip().partition("/")
        kind = _KINDS.get(spelling.lower().partition(".")[0])
        if not kind or not name.strip("."):
            kinds = ", ".join(_SHORT_NAMES)
            raise UserError(
                f"{quoted(reference)} is not KIND/NAME, such as deploy/web; the kinds are {kinds}"
            )
        if self.scope.all_namespaces:
            raise UserError("a workload cannot be found by name across all namespaces; use -n")
        return Key(kind, self.namespace, name)

    async def workloads(self, references: Sequence[str] = ()) -> list[Json]:
        """Those named or, if none is, all in scope."""
        if references:
            return await each(self._get(key) for key in list(map(self.key, references)))
        found = await each(self._list(kind) for kind in API_VERSIONS)
        tops = (obj for objs in found for obj in objs if not parent_of(obj))
        return sorted(tops, key=lambda obj: (obj["metadata"]["namespace"], obj["kind"], name_of(obj)))

    async def inventory(self, workloads: list[Json]) -> inventory.Inventory:
        if self.namespace:
            homes = list(filter(None, [await self.api.get(Key("Namespace", "", self.namespace))]))
        else:
            homes = await self.api.list("Namespace")
        around = [obj for objs in await each(map(self._list, _SURROUNDINGS)) for obj in objs]
        # Annotations protect nothing until steadypod is there to read them.
        config = Config(paused=True) if self.installed is False else self.config
        return inventory.take([*workloads, *homes, *around], self.namespace, config)

    async def snapshots(self, workloads: list[Json]) -> list[Snapshot]:
        loader = Loader(self.api, await self._nodes())
        return list(filter(None, await each(loader.load(key_of(obj), self.config) for obj in workloads)))

    async def own(self, kind: str, name: str) -> Json | None:
        """One of steadypod's own objects, which a tenant may not be allowed to see."""
        try:
            return await self.api.get(Key(kind, self.scope.installed_in, name))
        except ApiError as error:
            _allow_refusal(error)
            return None

    async def _get(self, key: Key) -> Json:
        if found := await self.api.get(key):
            return found
        raise UserError(f"there is no {key.kind} {quoted(key.name)} in namespace {quoted(key.namespace)}")

    async def _list(self, kind: str) -> list[Json]:
        try:
            return await self.api.list(kind, self.namespace)
        except ApiError as error:
            # RBAC refuses a custom kind even on a cluster that does not have it.
            if kind not in ("Rollout", "DeploymentConfig", "Route"):
                raise
            _allow_refusal(error)
            return []

    async def _nodes(self) -> dict[str, Node]:
        try:
            self.nodes = await self.api.list("Node")
            return {name_of(obj): Node.of(obj) for obj in self.nodes}
        except ApiError as error:
            _allow_refusal(error)
        names = set(map(node_name, await self.api.list("Pod", self.namespace)))
        complain("you may not list nodes, so all are taken to be healthy", "warning")
        return {name: Node(name, ready=True) for name in names}

    async def read_config(self) -> None:
        try:
            found = await self.api.get(Key("ConfigMap", self.scope.installed_in, installation.NAME))
        except ApiError as error:
            _allow_refusal(error)
            return
        self.installed = found is not None
        self.config = Config.parse((found or {}).get("data") or {})


def with_cluster(scope: Scope, work: Callable[[Cluster], Awaitable[T]]) -> T:
    """Connect and do the work. Whatever goes wrong with the cluster becomes one line."""

    async def connected() -> T:
        async with Api.connect(scope.context, str(scope.kubeconfig or "")) as api:
            cluster = Cluster(api, scope)
            await cluster.read_config()
            return await work(cluster)

    logging.disable()  # The client logs what it then raises.
    try:
        return asyncio.run(connected())
    except (ApiError, NoClusterError) as error:
        message = " ".join(str(error).split())
        if isinstance(error, ApiError) and error.status == HTTPStatus.UNAUTHORIZED:
            message = "the cluster does not accept your credentials; log in again"
        raise UserError(message) from None
    finally:
        logging.disable(logging.NOTSET)


def _allow_refusal(error: ApiError) -> None:
    if error.status != HTTPStatus.FORBIDDEN:
        raise error
