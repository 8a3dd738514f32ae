"""Keep the shortened toleration from evicting a pod that has not been replaced.

Without a place or quota for another pod, that eviction gains nothing, and loses a pod that stock Kubernetes
keeps if the node returns within five minutes. Kubernetes ignores a new length for a countdown that is
running, but cancels the countdown of a pod that tolerates the taint for ever. So it takes two steps: for
ever, and once the old countdown is past, the rest of the five minutes.
"""

import math

from steadypod.kube.objects import Json, labels_of, name_of, uid_of
from steadypod.model.decisions import Plan, Why
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.admission import tolerations
from steadypod.rules.admission.tolerations import DEFAULT_SECONDS, KUBERNETES_SECONDS
from steadypod.rules.failover.stranded_pods import RULE
from steadypod.rules.handover import record, replacement

# A node's failure is when the API server is busiest, and the patch has to be in before the countdown ends.
_MARGIN_SECONDS = 14


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    replaced: dict[str, bool] = {}

    def is_replaced(pod: Json) -> bool:
        """Pods with the same labels share the answer, which weighs all of the workload's pods."""
        if (labels := str(labels_of(pod))) not in replaced:
            replaced[labels] = replacement.is_replaced(snapshot, pod, now)
        return replaced[labels]

    for pod in snapshot.live_pods:
        if (failed_at := snapshot.node_of(pod).failed_at) is None:
            continue
        wanted: int | None
        seconds, elapsed = tolerations.seconds_of(pod, snapshot.workload), now - failed_at
        by_default = seconds == {DEFAULT_SECONDS} and snapshot.settings.failover_seconds is None
        if None in seconds:
            due, wanted = (
                DEFAULT_SECONDS + 1,
                max(math.ceil(KUBERNETES_SECONDS - elapsed), DEFAULT_SECONDS + 1),
            )
        elif by_default and record.is_released(pod) and not is_replaced(pod):
            due, wanted = DEFAULT_SECONDS - _MARGIN_SECONDS, None
        else:
            continue
        if elapsed < due:
            plan.look_again(due - elapsed)
        elif patch := tolerations.retime(pod, snapshot.workload, wanted):
            summary = f"Leaving pod {name_of(pod)} on its failed node for Kubernetes' {KUBERNETES_SECONDS} s"
            why = Why("its replacement is not available", "find out why")
            plan.add(
                snapshot.decide(
                    RULE,
                    Reason.EVICTION_POSTPONED,
                    summary,
                    patch,
                    why=why,
                    topic=f"{uid_of(pod)} {failed_at}",
                )
            )
