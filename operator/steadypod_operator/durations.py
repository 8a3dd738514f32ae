"""How long holds and failovers take, as the leader's passes see them end."""

from cachetools import LRUCache
from prometheus_client import Histogram

from steadypod.kube.objects import Key, uid_of
from steadypod.kube.pods import is_live
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import record, replacement
from steadypod.rules.handover.record import Cause, Handover, Stage

_BUCKETS = (1, 2, 5, 10, 20, 30, 60, 90, 120, 300, 600)
HOLDS = Histogram("steadypod_hold_seconds", "From a held eviction to the end of its hold.", buckets=_BUCKETS)
FAILOVERS = Histogram(
    "steadypod_failover_seconds", "From a lost pod's release until it is replaced.", buckets=_BUCKETS
)


class Durations:
    def __init__(self) -> None:
        self._open: LRUCache[Key, dict[str, Handover]] = LRUCache(10_000)

    def note(self, snapshot: Snapshot, now: float) -> None:
        before, still_open = self._open.pop(snapshot.workload.key, {}), {}
        for pod in filter(is_live, snapshot.pods):
            handover = record.read(pod)
            if handover is None or handover.stage not in (Stage.HELD, Stage.RELEASED):
                continue
            if handover.cause is not Cause.SILENT_NODE or not replacement.is_replaced(snapshot, pod, now):
                still_open[uid_of(pod)] = handover
            elif uid_of(pod) in before:
                FAILOVERS.observe(max(now - handover.since, 0))
        for uid, handover in before.items():
            if uid not in still_open and handover.cause is Cause.EVICTION:
                HOLDS.observe(max(now - handover.since, 0))
        if still_open:
            self._open[snapshot.workload.key] = still_open
