"""The operator's process. Every replica watches, and the leader does the work."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

import uvloop
from prometheus_client import REGISTRY, Gauge

from steadypod import telemetry
from steadypod.chores import repeat
from steadypod.cluster import election, installation
from steadypod.cluster.api import Api
from steadypod.cluster.election import Election
from steadypod.cluster.executor import Executor
from steadypod.cluster.installation import OPERATOR, Installation
from steadypod.cluster.transport import NoClusterError
from steadypod.kube.objects import Key
from steadypod.model.decisions import Plan
from steadypod.model.reasons import Reason
from steadypod_operator import watches
from steadypod_operator.failover import bulletin, node_monitor, witnesses
from steadypod_operator.failover.bulletin import Bulletin
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.witnesses import Replica
from steadypod_operator.installation import certificates, own_pods, reachability
from steadypod_operator.installation.certificates import Certificates
from steadypod_operator.installation.reachability import Reachability
from steadypod_operator.queue import Lane, WorkQueue
from steadypod_operator.reconciler import Reconciler
from steadypod_operator.watches import Watches
from steadypod_operator.workload_gauges import WorkloadGauges
from steadypod_operator.workload_index import WorkloadIndex

LEADER = Gauge("steadypod_leader", "1 in the replica that leads.")
PAUSED = Gauge("steadypod_paused", "1 while steadypod is paused.")
HANDOVERS = Gauge("steadypod_handovers", "Pods that carry the handover label.")

_RESYNC_SECONDS = 30 * 60
# A standby does not wait to lead for these, if the leader may have gone with its node. Each is made only to
# the version of an object that it was decided on, and is undone as easily, so two replicas can do no harm.
_MOVING_TRAFFIC = (
    Reason.POD_MARKED_NOT_READY,
    Reason.OWN_PODS_MARKED_NOT_READY,
    Reason.WEBHOOK_RECONNECTED,
    Reason.READINESS_RESTORED,
)


@dataclass(frozen=True)
class OperatorOptions:
    replica: Replica
    metrics_port: int | None
    issue_certificate: bool


def run(options: OperatorOptions) -> None:
    async def connect_and_run() -> None:
        async with Api.connect() as api:
            await Operator(api, options).run()

    telemetry.log_as_json()
    try:
        uvloop.run(connect_and_run())
    except NoClusterError as error:
        raise SystemExit(str(error)) from None


class Operator:
    def __init__(self, api: Api, options: OperatorOptions) -> None:
        self._options = options
        self._queue = WorkQueue()
        self._installation = Installation(api, options.replica.namespace, on_change=self._resync)
        self._election = Election(api, self._installation, on_elected=self._resync)
        self._index = WorkloadIndex(self._installation, self._enqueue)
        self._monitor = NodeMonitor.of(api, options.replica, self._enqueue)
        self._bulletin = Bulletin(api, self._installation, self._monitor.state)
        self._watches = Watches(api, self._index, self._monitor)
        executor = Executor(api, OPERATOR, may_write=self._election.is_leader)
        self._certificates = Certificates(api, self._installation, executor, issue=options.issue_certificate)
        gauges = WorkloadGauges(self._index, self._election.is_leader)
        REGISTRY.register(gauges)
        self._tend_own_pods = partial(own_pods.tend, api, self._installation, executor, self._monitor.nodes)

        def note(key: Key, plan: Plan) -> None:
            gauges.note(key, plan)
            self._index.note(key, plan)
            self._bulletin.add(plan.withdrawn)

        self._reconcile = Reconciler(
            api,
            self._installation,
            executor,
            self._monitor,
            self._enqueue,
            self._index.forget,
            note,
            is_opted_in=self._index.deserves_pass,
        )
        self._move_traffic = Reconciler(
            api,
            self._installation,
            Executor(api, OPERATOR, may_write=self._monitor.misses_a_replica),
            self._monitor,
            self._enqueue,
            note=lambda _, plan: self._bulletin.add(plan.withdrawn),
            reasons=_MOVING_TRAFFIC,
            is_opted_in=self._index.deserves_pass,
        )
        self._reachability = Reachability(api, self._installation)
        reachability.UNREACHABLE.set_function(
            lambda: self._election.is_leader() and self._reachability.is_lost
        )
        LEADER.set_function(self._election.is_leader)
        PAUSED.set_function(lambda: self._installation.config.paused)
        HANDOVERS.set_function(lambda: len(self._index.marked_pods))

    async def run(self) -> None:
        chores: list[tuple[str, Callable[[], Awaitable[None]], float]] = [
            ("read the configuration", self._installation.refresh, installation.POLL_SECONDS),
            ("take part in the election", self._election.campaign, election.POLL_SECONDS),
            ("tend the certificate", self._when_leading(self._certificates.tend), certificates.POLL_SECONDS),
            ("tend its own pods", self._when_leading(self._tend_own_pods), own_pods.POLL_SECONDS),
            ("watch the nodes' leases", self._watches.follow_leases, watches.RETRY_SECONDS),
            ("review the nodes", self._monitor.review, node_monitor.POLL_SECONDS),
            ("hear the other replicas", self._monitor.witnesses.listen, watches.RETRY_SECONDS),
            ("speak to the other replicas", self._monitor.witnesses.speak, witnesses.POLL_SECONDS),
            ("tell the agents", self._bulletin.publish, bulletin.POLL_SECONDS),
            ("resync", self._periodic_resync, _RESYNC_SECONDS),
        ]
        if self._options.replica.pod:  # Outside a pod there is no chart, and so no registration.
            chores.append(
                ("call the webhook", self._when_leading(self._reachability.check), reachability.POLL_SECONDS)
            )
        async with telemetry.serving(self._options.metrics_port, self._health), asyncio.TaskGroup() as group:
            tasks: list[asyncio.Task[None]] = [group.create_task(repeat(*chore)) for chore in chores]
            tasks.append(group.create_task(self._queue.work(self._pass)))

            async def stop() -> None:
                for task in tasks:
                    task.cancel()
                self._monitor.close()
                await self._election.resign()

            await self._watches.run(on_stop=stop)
            await stop()

    def _enqueue(self, key: Key, lane: Lane) -> None:
        if self._election.is_leader() or (lane is Lane.FAILOVER and self._monitor.misses_a_replica()):
            self._queue.add(key, lane)

    async def _pass(self, key: Key) -> float | None:
        if self._election.is_leader():
            return await self._reconcile(key)
        return await self._move_traffic(key) if self._monitor.misses_a_replica() else None

    def _resync(self) -> None:
        self._monitor.resync()
        self._index.resync()

    async def _periodic_resync(self) -> None:
        self._resync()

    def _when_leading(self, chore: Callable[[], Awaitable[None]]) -> Callable[[], Awaitable[None]]:
        async def if_leader() -> None:
            if self._election.is_leader():
                await chore()

        return if_leader

    def _health(self) -> str | None:
        if stalled := self._watches.stalled():
            return f"these watches make no progress: {', '.join(stalled)}"
        return None if self._watches.have_started() else "the watches have not started yet"
