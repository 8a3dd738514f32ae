"""One pass over a workload, a marked pod or a node: read it afresh, ask the rules, do what they say."""

import time
from collections.abc import Callable, Container

from steadypod.cluster.api import Api
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import Installation
from steadypod.cluster.loader import Loader
from steadypod.kube.objects import Json, Key, controller_of, is_terminating, key_of
from steadypod.model.decisions import Plan
from steadypod.model.reasons import Reason
from steadypod.model.stops import Stop, stop_of
from steadypod.model.workloads import REVISION_KINDS
from steadypod.rules.guarded_stop import progress
from steadypod.rules.handover import machine, record
from steadypod.rules.reconcile import reconcile
from steadypod_operator.durations import Durations
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.node_pass import NodePass
from steadypod_operator.queue import Lane, WriteFailedError

_STRAY_POLL_SECONDS = 10
_SLOW_POLL_FACTOR = 30
_SLOWEST_POLL_SECONDS = 10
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
        reasons: Container[Reason] = frozenset(Reason),
        is_opted_in: Callable[[Key], bool] = lambda _: False,
    ) -> None:
        """Only decisions with one of `reasons` are carried out."""
        self._reasons = reasons
        self._api = api
        self._installation = installation
        self._executor = executor
        self._enqueue = enqueue
        self._forget = forget
        self._note = note
        self._durations = Durations()
        self._loader = Loader(api, monitor.nodes, monitor.state)
        self._nodes = NodePass(api, installation, monitor, self._loader, enqueue, is_opted_in)

    async def __call__(self, key: Key) -> float | None:
        """Returns the seconds until the next pass is due."""
        if key.kind == "Node":
            return await self._nodes(key, self._carry_out)
        return await (self._marked_pod if key.kind == "Pod" else self._workload)(key)

    async def _workload(self, key: Key) -> float | None:
        began = time.monotonic()
        snapshot = await self._loader.load(key, self._installation.config)
        if snapshot is None:
            self._forget(key)
            return None
        self._durations.note(snapshot, time.time())
        plan = reconcile(snapshot, time.time())
        if plan.poll_in:
            # In a drain dozens of handovers poll, and would crowd out the very pods that they wait for.
            plan.look_again(
                max(plan.poll_in, min(_SLOW_POLL_FACTOR * (time.monotonic() - began), _SLOWEST_POLL_SECONDS))
            )
        try:
            return await self._carry_out(plan)
        finally:
            self._note(key, plan)

    async def _marked_pod(self, key: Key) -> float | None:
        """Its workload's pass moves it on. This one makes sure that there is such a pass."""
        pod = await self._api.get(key)
        if pod and (stop := stop_of(pod)):
            return await self._stopping_pod(pod, stop)
        if pod is None or not record.is_marked(pod) or not (workload := record.workload_of(pod)):
            self._forget(key)
            return None
        self._enqueue(workload, Lane.CHANGE)
        if is_terminating(pod):
            return None
        if machine.is_stray(pod, await self._api.get(workload), time.time()):
            return await self._carry_out(Plan([machine.abandon(pod)]))
        return _STRAY_POLL_SECONDS

    async def _stopping_pod(self, pod: Json, stop: Stop) -> float | None:
        owner, revision = controller_of(pod) or {}, None
        if owner.get("kind") in REVISION_KINDS.values():
            revision = await self._api.get(Key(owner["kind"], key_of(pod).namespace, owner["name"]))
        paused = self._installation.config.paused
        return await self._carry_out(progress.next_step(pod, stop, revision, time.time(), paused=paused))

    async def _carry_out(self, plan: Plan) -> float | None:
        outcome = await self._executor.run(each for each in plan.decisions if each.reason in self._reasons)
        if outcome is WriteOutcome.FAILED:
            raise WriteFailedError(plan.again_in)
        if outcome in _RETRY_SECONDS:
            plan.look_again(_RETRY_SECONDS[outcome])
        return plan.again_in
