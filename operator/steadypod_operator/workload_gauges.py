"""How the workloads stand. An Event is said once, but an alert needs a lasting state."""

from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from steadypod.kube.objects import Key
from steadypod.model.decisions import Plan
from steadypod.model.reasons import Reason
from steadypod_operator.workload_index import WorkloadIndex

_STATES = {
    Reason.PODS_UNPROTECTED: "unprotected",
    Reason.HANDOVER_OVERDUE: "handover-overdue",
    Reason.POD_STUCK: "stuck",
}


class WorkloadGauges(Collector):
    def __init__(self, index: WorkloadIndex, is_leader: Callable[[], bool]) -> None:
        self._index = index
        self._is_leader = is_leader
        self._keys: dict[Reason, set[Key]] = {reason: set() for reason in _STATES}

    def note(self, key: Key, plan: Plan) -> None:
        reasons = {decision.reason for decision in plan.decisions}
        for reason, keys in self._keys.items():
            (keys.add if reason in reasons else keys.discard)(key)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        totals = GaugeMetricFamily(
            "steadypod_workloads", "Workloads that need attention, in the leader.", labels=["state"]
        )
        # Prometheus would rename a label "namespace", as it gives that to the pod that it scrapes.
        by_namespace = GaugeMetricFamily(
            "steadypod_namespace_workloads",
            "Workloads, in the leader.",
            labels=["workload_namespace", "state"],
        )
        counts = self._index.coverage() if self._is_leader() else Counter()
        for reason, state in _STATES.items():
            # A workload that is deleted or opts out gets no further pass.
            keys = self._keys[reason] = (
                set(filter(self._index.deserves_pass, self._keys[reason])) if self._is_leader() else set()
            )
            totals.add_metric([state], len(keys))
            counts.update((key.namespace, state) for key in keys)
        for labels, count in counts.items():
            by_namespace.add_metric(labels, count)
        yield from (totals, by_namespace)
