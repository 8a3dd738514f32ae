"""Reading a cluster, for the commands that need one."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import chain

from steadypod import marks
from steadypod.cluster import installation
from steadypod.cluster.api import Api, ApiError, plural_of
from steadypod.cluster.transport import NoClusterError
from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import (
    Json,
    Key,
    annotations_of,
    controller_uid,
    dig,
    key_of,
    name_of,
    quoted,
    uid_of,
)
from steadypod.kube.pods import node_name
from steadypod.model.context import Context
from steadypod.model.nodes import Node
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import REVISION_KINDS, Workload, parent_of
from steadypod.settings.config import Config
from steadypod_cli.analysis import inventory
from steadypod_cli.analysis.inventory import Inventory
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.concurrency import each
from steadypod_cli.errors import UserError
from steadypod_cli.options import Scope
from steadypod_cli.terminal import complain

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
# RBAC refuses a custom kind even on a cluster that does not have it, and `view` leaves out classes.
_OPTIONAL = ("Route", "HTTPRoute", "GRPCRoute", "TargetGroupBinding", "Rollout", "DeploymentConfig")
_SURROUNDINGS = (
    "Service",
    "PodDisruptionBudget",
    "Ingress",
    "PersistentVolumeClaim",
    "ResourceQuota",
    *_OPTIONAL[:4],
)
_SHARED = ("Gateway", "IngressClass")


@dataclass
class Cluster:
    api: Api
    scope: Scope
    config: Config = field(default_factory=Config)
    installed: bool | None = None
    """None if the user may not look."""
    unreachable_because: str | None = None
    nodes: list[Json] = field(default_factory=list)
    """As read for the snapshots, if the user may list them."""
    _lists: dict[str, list[Json]] = field(default_factory=dict)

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

    async def inventory(self, references: Sequence[str] = (), *, with_pods: bool = False) -> Inventory:
        """Of the workloads named or, if none is, of all in scope."""
        named = await each(self._get(key) for key in list(map(self.key, references)))
        if self.namespace:
            homes = list(filter(None, [await self.api.get(Key("Namespace", "", self.namespace))]))
        else:
            homes = await self.api.list("Namespace")
        kinds = (*API_VERSIONS, *_SURROUNDINGS, *_SHARED)
        # The list of pods is among the longest, so it is read beside the others.
        await each(map(self.all, ("Pod", *kinds) if with_pods else kinds))
        found = [self._lists[kind] for kind in kinds]
        # The others may share a Service or a budget with those named.
        known = {uid for obj in named for uid in (uid_of(obj), controller_uid(obj))}
        others = [obj for objs in found for obj in objs if not parent_of(obj) and uid_of(obj) not in known]
        others.sort(key=lambda obj: (key_of(obj).namespace, obj["kind"], name_of(obj)))
        # Annotations protect nothing until steadypod is there to read them.
        config = Config(paused=True) if self.installed is False else self.config
        taken = inventory.take([*named, *others, *homes], self.namespace, config)
        if named:
            taken.sources = [source for source in taken.sources if uid_of(source.obj) in known]
        return taken

    async def all(self, kind: str) -> list[Json]:
        """Those in scope, read once."""
        if kind not in self._lists:
            try:
                self._lists[kind] = await self.api.list(kind, "" if kind in _SHARED else self.namespace)
            except ApiError as error:
                if kind not in (*_OPTIONAL, *_SHARED):
                    raise
                _allow_refusal(error)
                self._lists[kind] = []
        return self._lists[kind]

    async def snapshots(self, sources: list[PodSource]) -> list[Snapshot]:
        """From a few long lists, where the operator makes several requests for each workload."""
        pods, *revisions = await each(map(self.all, ("Pod", *set(REVISION_KINDS.values()))))
        nodes, owned = await self._nodes(pods), defaultdict(list)
        for obj in chain(pods, *revisions):
            owned[controller_uid(obj), obj["kind"] == "Pod"].append(obj)

        def snapshot(source: PodSource) -> Snapshot:
            workload, its_revisions = Workload.of(source.obj), owned[uid_of(source.obj), False]
            its_pods = [pod for owner in (source.obj, *its_revisions) for pod in owned[uid_of(owner), True]]
            context = Context.of(self.config, workload, self.config.namespace_level(source.home))
            return Snapshot(
                source.obj,
                workload,
                context.sharing(source.context.shared_claims),
                its_revisions,
                its_pods,
                {name: nodes[name] for name in map(node_name, its_pods) if name in nodes},
                [*source.near("Service"), *source.near("PodDisruptionBudget")],
                paused=self.config.paused,
            )

        return list(map(snapshot, sources))

    async def is_down(self, part: str) -> bool:
        """Whether one of steadypod's Deployments is known to have no ready pod."""
        try:
            deployment = await self.api.get(Key("Deployment", self.scope.installed_in, part))
        except ApiError as error:
            _allow_refusal(error)
            return False
        return not dig(deployment, "status", "readyReplicas")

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

    async def _nodes(self, pods: list[Json]) -> dict[str, Node]:
        try:
            self.nodes = await self.api.list("Node")
            return {name_of(obj): Node.of(obj) for obj in self.nodes}
        except ApiError as error:
            _allow_refusal(error)
        complain("you may not list nodes, so all are taken to be healthy", "warning")
        return {name: Node(name, ready=True) for name in set(map(node_name, pods))}

    async def read_config(self) -> None:
        try:
            found = await self.api.get(Key("ConfigMap", self.scope.installed_in, installation.NAME))
        except ApiError as error:
            _allow_refusal(error)
            return
        self.installed = found is not None
        self.config = Config.of(found or {}, time.time())
        self.unreachable_because = annotations_of(found or {}).get(marks.UNREACHABLE)


def with_cluster[T](scope: Scope, work: Callable[[Cluster], Awaitable[T]]) -> T:
    """Connect and do the work. Whatever goes wrong with the cluster becomes one line."""

    async def connected() -> T:
        async with Api.connect(scope.context, str(scope.kubeconfig or "")) as api:
            cluster = Cluster(api, scope)
            await cluster.read_config()
            return await work(cluster)

    logging.getLogger("kubernetes").addHandler(logging.NullHandler())  # It logs what it then raises.
    try:
        return asyncio.run(connected())
    except (ApiError, NoClusterError) as error:
        message = " ".join(str(error).split())
        if isinstance(error, ApiError) and error.status == HTTPStatus.UNAUTHORIZED:
            message = "the cluster does not accept your credentials; log in again"
        raise UserError(message) from None


def _allow_refusal(error: ApiError) -> None:
    if error.status != HTTPStatus.FORBIDDEN:
        raise error
