"""The workloads that need a person just now. An Event is said once, but an alert needs a lasting state."""

from collections.abc import Callable
from functools import partial

from prometheus_client import Gauge

from steadypod.kube.objects import Key
from steadypod.model.decisions import Plan
from steadypod.model.reasons import Reason

WORKLOADS = Gauge("steadypod_workloads", "Workloads that need attention, in the leader.", ["state"])

_STATES = {
    Reason.PODS_UNPROTECTED: "unprotected",
    Reason.HANDOVER_OVERDUE: "handover-overdue",
    Reason.POD_STUCK: "stuck",
}


class WorkloadGauges:
    def __init__(self, is_ours: Callable[[Key], bool]) -> None:
        self._is_ours = is_ours
        self._keys: dict[Reason, set[Key]] = {reason: set() for reason in _STATES}
        for reason, state in _STATES.items():
            WORKLOADS.labels(state).set_function(partial(self._count, reason))

    def note(self, key: Key, plan: Plan) -> None:
        reasons = {decision.reason for decision in plan.decisions}
        for reason, keys in self._keys.items():
            (keys.add if reason in reasons else keys.discard)(key)

    def _count(self, reason: Reason) -> int:
        # A workload that is deleted or opts out gets no further pass.
        self._keys[reason] = set(filter(self._is_ours, self._keys[reason]))
        return len(self._keys[reason])
