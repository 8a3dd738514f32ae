"""Reads a workload's snapshot. What its writes depend on never comes from a cache."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from steadypod.cluster.api import Api
from steadypod.cluster.cache import SharedReads
from steadypod.cluster.owners import Lineage
from steadypod.kube.objects import Json, Key, is_terminating, name_of, uid_of
from steadypod.kube.pods import claim_names, is_ready, node_name
from steadypod.kube.selectors import as_query, requirements_of
from steadypod.kube.volumes import is_shared
from steadypod.model.context import Context
from steadypod.model.nodes import Node
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import REVISION_KINDS, Workload, selector_of
from steadypod.rules.failover.verdict import NodeState
from steadypod.rules.handover.crashloops import is_crash_looping
from steadypod.rules.handover.record import is_marked, is_released
from steadypod.settings.config import Config

NEIGHBOUR_KINDS = ("Service", "PodDisruptionBudget")
# One sibling that can stand in settles a review, so a large workload need not be read whole.
_SIBLINGS = 30
# A cluster keeps up to 12,500 dead pods, which would not fit in memory. They go a batch at a time.
_DEAD_BATCH = 500
_NOT_DEAD = "status.phase!=Failed,status.phase!=Succeeded"
_DEAD = "status.phase!=Pending,status.phase!=Running,status.phase!=Unknown"


class Loader:
    def __init__(
        self,
        api: Api,
        watched_nodes: Mapping[str, Node] = MappingProxyType({}),
        state_of: Callable[[str], NodeState] = lambda _: NodeState.UNSURE,
    ) -> None:
        """`watched_nodes` are trusted only where they say that nothing is wrong."""
        self._api = api
        self._watched_nodes = watched_nodes
        self._state_of = state_of
        # In a drain or a node's loss, dozens of workloads need the same nodes, namespace and neighbours.
        self._objects = SharedReads(api.get)
        self._neighbours = SharedReads(self._read_neighbours)

    async def load(self, key: Key, config: Config, removing: Json | None = None) -> Snapshot | None:
        """None if the workload is gone. Given a pod under review, only some of its siblings are read."""
        obj, namespace = await asyncio.gather(
            self._api.get(key), self._objects.get(Key("Namespace", "", key.namespace))
        )
        return await self.around(Lineage(obj, namespace), config, removing)

    async def around(
        self, lineage: Lineage, config: Config, removing: Json | None, *, other_nodes: bool = True
    ) -> Snapshot | None:
        """The same, for a workload just read. `other_nodes` are those that `removing` is not on."""
        obj, namespace, _ = lineage
        if obj is None or (removing and namespace and is_terminating(namespace)):
            return None
        workload = Workload.of(obj)
        key, context = workload.key, Context.of(config, workload, config.namespace_level(namespace))
        revisions, pods, nodes, neighbours = await asyncio.gather(
            self._revisions(obj, key),
            self._pods(obj, key, removing),
            self._nodes([removing] if removing else []),
            self._neighbours_if(removing is not None, key),
        )
        snapshot = Snapshot(obj, workload, context, revisions, pods, paused=config.paused)
        elsewhere = [pod for pod in snapshot.pods if other_nodes and node_name(pod) not in nodes]
        more_nodes, shared_claims = await asyncio.gather(
            self._nodes(elsewhere), self._shared_claims(snapshot)
        )
        nodes |= more_nodes
        if neighbours is None:
            in_question = _is_moving_pods(snapshot) or any(map(_is_in_trouble, nodes.values()))
            neighbours = await self._neighbours_if(in_question, key)
        snapshot = replace(
            snapshot, context=context.sharing(shared_claims), nodes=nodes, loaded_neighbours=neighbours
        )
        if fellows := await self._fellow_pods(snapshot, removing):
            return replace(snapshot, fellow_pods=fellows, nodes=await self._nodes(fellows) | nodes)
        return snapshot

    async def _fellow_pods(self, snapshot: Snapshot, removing: Json | None) -> list[Json]:
        leaving = [
            pod
            for pod in snapshot.live_pods
            if is_ready(pod) and (pod is removing or is_released(pod) or snapshot.node_of(pod).silent)
        ]
        own = requirements_of(selector_of(snapshot.obj))
        selectors = (selector_of(each) for pod in leaving for each in snapshot.services_of(pod))
        wider = {as_query(each) for each in selectors if not all(r in requirements_of(each) for r in own)}
        limit = _SIBLINGS if removing else None
        read = partial(self._api.list, "Pod", snapshot.workload.key.namespace, fields=_NOT_DEAD, limit=limit)
        lists = await asyncio.gather(*(read(labels=each) for each in wider))
        known = set(map(uid_of, snapshot.candidate_pods))
        return list({uid_of(pod): pod for pods in lists for pod in pods if uid_of(pod) not in known}.values())

    async def pods_on(self, node: str, labels: str = "") -> list[Json]:
        """Only to learn whom a node hosts. A fresh read can make etcd scan every pod of the cluster."""
        return await self._api.list("Pod", labels=labels, fields=f"spec.nodeName={node}", cached=True)

    async def _revisions(self, obj: Json, key: Key) -> list[Json]:
        kind = REVISION_KINDS.get(key.kind)
        # A DeploymentConfig's selector says nothing of its ReplicationControllers' labels.
        labels = as_query(selector_of(obj)) if kind == "ReplicaSet" else ""
        return await self._api.list(kind, key.namespace, labels=labels) if kind else []

    async def _pods(self, obj: Json, key: Key, removing: Json | None) -> list[Json]:
        read = partial(self._api.list, "Pod", key.namespace, labels=as_query(selector_of(obj)))
        if removing:
            some = await read(fields=_NOT_DEAD, limit=_SIBLINGS)
            return [removing, *(pod for pod in some if uid_of(pod) != uid_of(removing))]
        if len(pods := await read(limit=_DEAD_BATCH)) < _DEAD_BATCH:
            return pods
        # In this order, a pod that dies meanwhile is read twice rather than not at all.
        pods = await read(fields=_NOT_DEAD) + await read(fields=_DEAD, limit=_DEAD_BATCH)
        return list({uid_of(pod): pod for pod in pods}.values())

    async def _nodes(self, pods: list[Json]) -> dict[str, Node]:
        names = set(filter(None, map(node_name, pods)))
        # A handover is undone on an uncordon, so it must not be judged by a node from before the cordon.
        doubtful = {node_name(pod) for pod in pods if is_marked(pod)}
        nodes = {
            name: node
            for name in names - doubtful
            if (node := self._watched_nodes.get(name)) and node.healthy and not self._state_of(name).is_gone
        }
        fresh = await self._get_all(Key("Node", "", name) for name in names - nodes.keys())
        nodes |= {name_of(obj): Node.of(obj) for obj in fresh}
        return {
            name: replace(node, silent=self._state_of(name).is_gone, answers=self._state_of(name).is_back)
            for name, node in nodes.items()
        }

    async def _shared_claims(self, snapshot: Snapshot) -> frozenset[str]:
        if snapshot.workload.kind == "StatefulSet":
            return frozenset()  # Exclusive anyway, and with a claim for every pod.
        names = {name for pod in snapshot.pods for name in claim_names(pod)}
        namespace = snapshot.workload.key.namespace
        claims = await self._get_all(Key("PersistentVolumeClaim", namespace, name) for name in names)
        return frozenset(name_of(claim) for claim in claims if is_shared(claim))

    async def _neighbours_if(self, needed: bool, key: Key) -> list[Json] | None:
        return await self._neighbours.get(key.namespace) if needed else None

    async def _read_neighbours(self, namespace: str) -> list[Json]:
        lists = await asyncio.gather(*(self._api.list(kind, namespace) for kind in NEIGHBOUR_KINDS))
        return [each for found in lists for each in found]

    async def _get_all(self, keys: Iterable[Key]) -> list[Json]:
        return list(filter(None, await asyncio.gather(*map(self._objects.get, keys))))


def _is_moving_pods(snapshot: Snapshot) -> bool:
    return any(is_marked(pod) or is_crash_looping(pod) for pod in snapshot.pods)


def _is_in_trouble(node: Node) -> bool:
    return node.silent or node.failed_at is not None
