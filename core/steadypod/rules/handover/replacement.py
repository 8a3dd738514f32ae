"""Whether a pod has been replaced, may yet be, or cannot be. The webhook and the operator both ask here."""

from steadypod.kube.objects import Json, condition_of, created_at, dig, name_of, quoted
from steadypod.kube.placement import HOSTNAME, is_unschedulable, repelled_within
from steadypod.kube.pods import container_statuses, is_live, is_serving, node_name, ready_since, waiting_state
from steadypod.model.decisions import Why
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import record
from steadypod.rules.handover.record import Cause, Handover

LONGEST_HOLD_SECONDS = 600
HOPEFUL_HOLD_SECONDS = 90
"""With no replacement starting: time for an autoscaler to bring a node."""
_CLOCK_SKEW_SECONDS = 5


def is_available(snapshot: Snapshot, pod: Json, now: float) -> bool:
    """Whether the pod can take another's place: as in a rollout, and on a node that stays."""
    warm_up = dig(snapshot.obj, "spec", "minReadySeconds") or 0
    return (
        is_serving(pod)
        and not record.is_marked(pod)
        and snapshot.node_of(pod).stays
        and (not warm_up or now >= ready_since(pod) + warm_up)
    )


def capacity(snapshot: Snapshot, now: float) -> int:
    return sum(is_available(snapshot, pod, now) for pod in snapshot.pods)


def is_at_full_strength(snapshot: Snapshot, now: float) -> bool:
    """Without its pods that are in a handover."""
    return capacity(snapshot, now) >= snapshot.workload.replicas


def hold_seconds(snapshot: Snapshot) -> int:
    """The most that any hold lasts."""
    return snapshot.settings.surge_timeout_seconds or LONGEST_HOLD_SECONDS


def deadline(snapshot: Snapshot, handover: Handover) -> float:
    """The recorded deadline is the latest. A hold lasts that long only while it helps."""
    if handover.cause is not Cause.EVICTION or snapshot.settings.surge_timeout_seconds:
        return handover.deadline
    if any(_is_on_its_way(snapshot, pod, handover) for pod in snapshot.pods):
        return handover.deadline
    return min(handover.deadline, handover.since + HOPEFUL_HOLD_SECONDS)


def futility(snapshot: Snapshot, pod: Json) -> Why | None:
    """Why no replacement can come while the pod stays."""
    failure = condition_of(snapshot.obj, "ReplicaFailure")
    if failure.get("status") == "True":
        return Why(f"its replacement cannot be created: {quoted(failure.get('message') or '', 300)}")
    draining = snapshot.node_of(pod).draining
    for other in filter(is_live, snapshot.pods):
        # Where only a new node would help, an autoscaler yet may bring one.
        if is_unschedulable(other) and repelled_within(other, pod) - ({HOSTNAME} if draining else set()):
            explanation = quoted(condition_of(other, "PodScheduled").get("message") or "", 300)
            return Why(f"it keeps its own replacement from being scheduled: {explanation}")
        if draining and _landed_beside(other, pod):
            return Why(
                f"its replacement {name_of(other)} was put on the same node, as it tolerates the node drain",
                "narrow the pods' tolerations",
            )
    return None


def is_blocked(snapshot: Snapshot) -> bool:
    """Whether a new pod lacks quota or a place, which a released pod may be holding."""
    failing = condition_of(snapshot.obj, "ReplicaFailure").get("status") == "True"
    return failing or any(is_live(pod) and is_unschedulable(pod) for pod in snapshot.pods)


def _landed_beside(other: Json, pod: Json) -> bool:
    handover = record.read(pod)
    if not (handover and handover.draining and record.is_released(pod)) or record.is_marked(other):
        return False
    is_newer = created_at(other) > max(created_at(pod), handover.since - _CLOCK_SKEW_SECONDS)
    return is_newer and node_name(other) == node_name(pod) and is_serving(other)


def _is_on_its_way(snapshot: Snapshot, pod: Json, handover: Handover) -> bool:
    is_new = created_at(pod) >= handover.since - _CLOCK_SKEW_SECONDS or not is_serving(pod)
    is_failing = waiting_state(pod) or any(status.get("restartCount") for status in container_statuses(pod))
    return (
        is_new
        and is_live(pod)
        and not record.is_marked(pod)
        and snapshot.node_of(pod).stays
        and not is_failing
    )
