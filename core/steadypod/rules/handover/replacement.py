"""Whether a pod has been replaced, may yet be, or cannot be. The webhook and the operator both ask here."""

from steadypod.kube.objects import (
    Json,
    condition_of,
    controller_uid,
    created_at,
    dig,
    is_terminating,
    labels_of,
    name_of,
    quoted,
    uid_of,
)
from steadypod.kube.placement import HOSTNAME, is_unschedulable, repelled_within
from steadypod.kube.pods import container_statuses, is_live, is_serving, node_name, ready_since, waiting_state
from steadypod.kube.selectors import selects
from steadypod.model.decisions import Why
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import selector_of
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


def revision_of(snapshot: Snapshot, pod: Json) -> Json | None:
    """The ReplicaSet or ReplicationController that owns the pod, or did until its release."""
    if not record.is_released(pod):
        return snapshot.revision_of(pod)
    labels, prefix = labels_of(pod) | record.lost_labels(pod), dig(pod, "metadata", "generateName")
    fitting = [
        each for each in snapshot.revisions if not is_terminating(each) and selects(selector_of(each), labels)
    ]
    # One that was adopted selects the pods of later revisions too.
    return min(fitting, key=lambda each: f"{name_of(each)}-" != prefix, default=None)


def equivalent_revisions(snapshot: Snapshot, pod: Json) -> list[Json]:
    """Those whose pods get the requests that this pod gets."""
    if (own := revision_of(snapshot, pod)) is None:
        return snapshot.revisions
    if snapshot.workload.kind == "Rollout":  # A mesh can route to one revision with no Service for it.
        return [own]
    selectors = [each for each in map(selector_of, snapshot.services_of(pod)) if _selects_pods_of(own, each)]
    return [each for each in snapshot.revisions if all(_selects_pods_of(each, one) for one in selectors)]


def stand_ins(snapshot: Snapshot, pod: Json, now: float) -> list[Json]:
    """The available pods that can take this one's requests."""
    owners = set(map(uid_of, equivalent_revisions(snapshot, pod) or [snapshot.obj]))
    return [
        each for each in snapshot.pods if controller_uid(each) in owners and is_available(snapshot, each, now)
    ]


def is_replaced(snapshot: Snapshot, pod: Json, now: float) -> bool:
    """Whether its workload is at full strength without it, and without any other pod in a handover."""
    needed, revisions = snapshot.workload.replicas, equivalent_revisions(snapshot, pod)
    if len(revisions) < len(snapshot.revisions):
        needed = max(sum(dig(each, "spec", "replicas") or 0 for each in revisions), 1)
    return len(stand_ins(snapshot, pod, now)) >= needed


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
    if failure := creation_failure(snapshot):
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
    unplaced = any(is_live(pod) and is_unschedulable(pod) for pod in snapshot.pods)
    return unplaced or creation_failure(snapshot) is not None


def creation_failure(snapshot: Snapshot) -> Json | None:
    """The condition that says why pods cannot be created. Only a Deployment copies it from its revision."""
    conditions = (condition_of(each, "ReplicaFailure") for each in (snapshot.obj, *snapshot.revisions))
    return next((each for each in conditions if each.get("status") == "True"), None)


def _selects_pods_of(revision: Json, selector: Json) -> bool:
    return selects(selector, labels_of(dig(revision, "spec", "template") or {}))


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
