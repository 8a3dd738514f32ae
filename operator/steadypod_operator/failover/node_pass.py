"""One pass over a node: act on the node itself, and then send for the workloads that it hosts."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from steadypod.chores import log_failure
from steadypod.cluster.api import Api
from steadypod.cluster.installation import Installation
from steadypod.cluster.loader import Loader
from steadypod.cluster.owners import Owners, likely_workload
from steadypod.kube.objects import Json, Key, key_of
from steadypod.kube.pods import is_live, is_ready, untouchable_because
from steadypod.model.context import Context
from steadypod.model.decisions import Plan
from steadypod.model.nodes import Node
from steadypod.rules.failover import limits
from steadypod.rules.failover.silent_node import NodeSnapshot, reconcile_node
from steadypod.rules.failover.verdict import NodeState
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.queue import Lane

_LOOKUP_SECONDS = 1
_HEAD_START_SECONDS = 0.2
_FAILED_NODE_POLL_SECONDS = 10


class NodePass:
    def __init__(
        self,
        api: Api,
        installation: Installation,
        monitor: NodeMonitor,
        loader: Loader,
        enqueue: Callable[[Key, Lane], None],
        is_opted_in: Callable[[Key], bool],
    ) -> None:
        self._is_opted_in = is_opted_in
        self._api = api
        self._installation = installation
        self._monitor = monitor
        self._loader = loader
        self._enqueue = enqueue
        self._owners = Owners(api, installation)

    async def __call__(self, key: Key, carry_out: Callable[[Plan], Awaitable[float | None]]) -> float | None:
        obj = await self._api.get(key)
        if obj is None:
            self._monitor.forget(key.name)
            return None
        node, paused = Node.of(obj), self._installation.config.paused
        out_of_reach = self._monitor.is_out_of_reach(key.name)
        # A firewall puts every node out of reach, and that alone concerns no pod.
        pods = [] if paused or (out_of_reach and node.healthy) else await self._loader.pods_on(key.name)
        touchable = [pod for pod in pods if not untouchable_because(pod)]
        own_pods = list(filter(self._installation.owns, pods))
        # Most owners need no look-up, which on a full node would hold the first pod in service for a second.
        workloads = dict.fromkeys(filter(self._is_opted_in, map(likely_workload, touchable)))

        def send_for_workloads() -> None:
            for workload in workloads:
                self._enqueue(workload, Lane.FAILOVER if node.ready else Lane.CHANGE)

        if is_news := self._monitor.state(key.name).is_gone and not node.tainted:
            send_for_workloads()
        may_taint = is_news and self._monitor.state(key.name) is NodeState.SILENT
        unknown = [pod for pod in touchable if may_taint or likely_workload(pod) not in workloads]
        contexts = await asyncio.gather(*map(self._context_of, unknown))
        tenants = [(pod, context) for pod, context in zip(unknown, contexts, strict=True) if context]
        workloads |= {
            each.workload.key: None for _, each in tenants if each.workload and each.settings.enabled
        }
        registrations = await self._installation.registrations() if own_pods else []
        if is_news and any(map(is_ready, own_pods)):
            # kube-proxy applies one batch of changes a second, and users' pods should be in the first.
            send_for_workloads()
            await asyncio.sleep(_HEAD_START_SECONDS)

        # Only now, since the node may have renewed its lease while its pods were being read.
        state, turn_in = self._monitor.state(key.name), self._monitor.turn_in(key.name)
        live = [context for pod, context in tenants if is_live(pod)]
        snapshot = NodeSnapshot(obj, state, paused, live, own_pods, registrations, turn_in)
        plan = reconcile_node(snapshot, time.time())
        if not paused:
            plan.decisions += limits.explain(obj, state, out_of_reach=out_of_reach)
        if state is NodeState.SILENT and not (node.tainted or may_taint):
            plan.look_again(0)  # It has only just fallen silent, and not all of its tenants were read.
        if not all(contexts):
            plan.look_again(_LOOKUP_SECONDS if node.ready else _FAILED_NODE_POLL_SECONDS)
        try:
            return await carry_out(plan)
        finally:
            send_for_workloads()

    async def _context_of(self, pod: Json) -> Context | None:
        """None if it is not known: one tenant's owner must not keep the others on a dead node."""
        try:
            return await self._owners.context_of(pod, pod["metadata"]["namespace"], _LOOKUP_SECONDS)
        except Exception as error:
            log_failure("Cannot read a pod's owner.", error, key_of(pod))
            return None
