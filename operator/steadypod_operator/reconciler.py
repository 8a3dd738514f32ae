"""One pass over a workload, a marked pod or a node: read it afresh, ask the rules, do what they say."""

import asyncio
import time
from collections.abc import Callable

from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import NAME, NAME_LABEL, Installation
from steadypod.cluster.loader import Loader
from steadypod.cluster.owners import Owners
from steadypod.kube.objects import Json, Key, is_terminating, key_of, labels_of
from steadypod.kube.pods import is_live, untouchable_because
from steadypod.model.context import Context
from steadypod.model.decisions import Plan
from steadypod.model.nodes import Node
from steadypod.rules.failover import limits
from steadypod.rules.failover.silent_node import NodeSnapshot, reconcile_node
from steadypod.rules.failover.verdict import NodeState
from steadypod.rules.handover import machine, record
from steadypod.rules.reconcile import reconcile
from steadypod.telemetry import log
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.queue import Lane

_LOOKUP_SECONDS = 1
_STRAY_POLL_SECONDS = 10
_RETRY_SECONDS = {WriteOutcome.STALE: 0, WriteOutcome.REFUSED: 1}


class Reconciler:
    def __init__(
        self,
        api: Api,
        installation: Installation,
        executor: Executor,
        monitor: NodeMonitor,
        enqueue: Callable[[Key, Lane], None],
        forget: Callable[[Key], None] = lambda _: None,
        note: Callable[[Key, Plan], None] = lambda *_: None,
    ) -> None:
        self._api = api
        self._installation = installation
        self._executor = executor
        self._monitor = monitor
        self._enqueue = enqueue
        self._forget = forget
        self._note = note
        self._loader = Loader(api, monitor.nodes, monitor.silent)
        self._owners = Owners(api, installation)

    async def __call__(self, key: Key) -> float | None:
        """Returns the seconds until the next pass is due."""
        passes = {"Node": self._node, "Pod": self._marked_pod}
        return await passes.get(key.kind, self._workload)(key)

    async def _workload(self, key: Key) -> float | None:
        snapshot = await self._loader.load(key, self._installation.config)
        if snapshot is None:
            self._forget(key)
            return None
        plan = reconcile(snapshot, time.time())
        self._note(key, plan)
        return await self._carry_out(plan)

    async def _marked_pod(self, key: Key) -> float | None:
        """Its Deployment's pass moves it on. This one makes sure that there is such a pass."""
        pod = await self._api.get(key)
        if pod is None or not record.is_marked(pod):
            self._forget(key)
            return None
        deployment = Key("Deployment", key.namespace, record.deployment_of(pod) or "")
        self._enqueue(deployment, Lane.CHANGE)
        if is_terminating(pod):
            return None
        if machine.is_stray(pod, await self._api.get(deployment), time.time()):
            return await self._carry_out(Plan([machine.abandon(pod)]))
        return _STRAY_POLL_SECONDS

    async def _node(self, key: Key) -> float | None:
        obj = await self._api.get(key)
        if obj is None:
            self._monitor.forget(key.name)
            return None
        node, state = Node.of(obj), self._monitor.state(key.name)
        paused = self._installation.config.paused
        in_trouble = not paused and (state is NodeState.SILENT or not node.ready)
        pods = await self._loader.pods_on(key.name) if in_trouble else []
        touchable = [pod for pod in pods if not untouchable_because(pod)]
        contexts = await asyncio.gather(*map(self._context_of, touchable))
        tenants = [(pod, context) for pod, context in zip(touchable, contexts, strict=True) if context]
        own_pods = [pod for pod in pods if self._is_own(pod)]
        snapshot = NodeSnapshot(
            obj,
            # The node may have spoken while its pods were being read.
            self._monitor.state(key.name),
            paused,
            [context for pod, context in tenants if is_live(pod)],
            own_pods,
            await self._installation.registrations() if own_pods else [],
        )
        plan = reconcile_node(snapshot, time.time())
        if not paused:
            plan.decisions += limits.explain(obj, state, out_of_reach=self._monitor.is_out_of_reach(key.name))
        if not all(contexts):
            plan.look_again(_LOOKUP_SECONDS if node.ready else _STRAY_POLL_SECONDS)
        again_in = await self._carry_out(plan)
        for _, context in tenants:
            if context.workload and context.settings.enabled:
                self._enqueue(
                    context.workload.key, Lane.FAILOVER if state is NodeState.SILENT else Lane.CHANGE
                )
        return again_in

    async def _context_of(self, pod: Json) -> Context | None:
        """None if it is not known: one tenant's owner must not keep the others on a dead node."""
        try:
            return await self._owners.context_of(pod, pod["metadata"]["namespace"], _LOOKUP_SECONDS)
        except Exception as error:
            log.warning(
                "Cannot read a pod's owner.", extra={"object": key_of(pod)._asdict(), "error": repr(error)}
            )
            return None

    def _is_own(self, pod: Json) -> bool:
        is_home = pod["metadata"]["namespace"] == self._installation.namespace
        return is_home and labels_of(pod).get(NAME_LABEL) == NAME

    async def _carry_out(self, plan: Plan) -> float | None:
        outcome = await self._executor.run(plan.decisions)
        if outcome is WriteOutcome.FAILED:
            raise ApiError(0, "a write failed")
        if outcome in _RETRY_SECONDS:
            plan.look_again(_RETRY_SECONDS[outcome])
        return plan.again_in
