"""The next move for each pod whose handover is under way.

A handover makes a ReplicaSet start a replacement while the old pod keeps serving. One patch releases the
pod: its Deployment becomes its controller, so the ReplicaSet is one short, while Services, budgets and the
garbage collector still see the pod. It ends with one more write: the pod is removed, or handed back. The same
goes for a Rollout, and for a DeploymentConfig with its ReplicationControllers.

All state is on the pod, and each pass decides from the snapshot alone, so any process can be killed between
two writes. Every write names the version of the pod that was read. If the webhook or a kubelet has changed
the pod meanwhile, the write fails and the pass starts again.
"""

from steadypod.kube.objects import (
    Json,
    controller_uid,
    is_terminating,
    labels_of,
    name_of,
    uid_of,
)
from steadypod.kube.pods import is_dead, is_live, some_names
from steadypod.kube.selectors import selects
from steadypod.model.decisions import Decision, Plan, Subject, Why, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import selector_of
from steadypod.rules.handover import endings, moves, record, replacement
from steadypod.rules.handover.endings import RULE, unmark
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.handover.record import (
    LAST_RETRY_SECONDS,
    STAMP_SECONDS,
    Cause,
    Handover,
    Stage,
)

_IDLE_POLL_SECONDS = 10
# Each ending weighs all of the workload's pods, and a zone's return can bring thousands back at once.
_DECISIONS_A_PASS = 50


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    # A second move, made from the same view of the pod, would wipe the marks of the first.
    failed_over = moves.planned(plan)
    released = [pod for pod in snapshot.pods if record.is_released(pod) and is_live(pod)]
    surge_room = snapshot.workload.max_surge - sum(snapshot.node_of(pod).healthy for pod in released)
    first = len(plan.decisions)
    ours = set(map(uid_of, snapshot.our_pods))
    for pod in sorted(filter(_needs_attention, snapshot.pods), key=_queue_position):
        handover = record.read(pod)
        plan.poll(1 if _may_change_unseen(snapshot, pod, handover, now) else _IDLE_POLL_SECONDS)
        if uid_of(pod) in failed_over:
            continue
        if sum(bool(each.writes) for each in plan.decisions[first:]) >= _DECISIONS_A_PASS:
            plan.look_again(0.5)
            break
        if uid_of(pod) not in ours:
            endings.settle(snapshot, pod, plan, "the pod has opted out")
        elif record.is_released(pod):
            endings.after_release(snapshot, pod, now, plan)
        elif is_dead(pod):  # Its ReplicaSet replaces it unaided.
            plan.add(unmark(Reason.STAMP_CLEARED, pod, None))
        elif handover is None or handover.stage is not Stage.HELD:
            if handover is None or abs(now - handover.since) >= STAMP_SECONDS:
                plan.add(unmark(Reason.STAMP_CLEARED, pod, None))
        elif ended := _hold_ends_as(snapshot, pod, handover, now):
            plan.add(unmark(Reason.HOLD_ENDED, pod, ended))
        elif surge_room > 0:
            surge_room -= 1
            plan.add(start(snapshot, pod, handover, "it is being evicted"))
    plan.decisions += filter(None, (endings.return_if_stopping(snapshot, pod) for pod in snapshot.pods))
    if late := [pod for pod in released[:_DECISIONS_A_PASS] if _is_late(snapshot, pod, now)]:
        summary = f"The replacement of {some_names(late)} is not available yet"
        plan.add(snapshot.decide(RULE, Reason.HANDOVER_OVERDUE, summary, why=Why(fix="find out why")))


def start(snapshot: Snapshot, pod: Json, handover: Handover, because: str) -> Decision:
    summary = f"Starting a replacement for pod {name_of(pod)}"
    release = moves.release(snapshot, pod, handover)
    return snapshot.decide(
        RULE, Reason.HANDOVER_STARTED, summary, release, why=because, topic=f"{handover.pod} {handover.since}"
    )


def settle(snapshot: Snapshot, plan: Plan, because: str) -> None:
    """End every handover that is under way, and leave no mark of it."""
    for pod in snapshot.pods:
        if record.is_marked(pod):
            endings.settle(snapshot, pod, plan, because)
            plan.look_again(5)


def is_stray(pod: Json, workload: Json | None, now: float) -> bool:
    """Whether no pass over a workload is going to move this marked pod on."""
    if workload is None:
        return not record.is_released(pod)  # A released one is the garbage collector's, to delete or orphan.
    if not (controller_uid(pod) and selects(selector_of(workload), labels_of(pod))):
        return True
    if record.is_released(pod):
        return controller_uid(pod) != uid_of(workload)
    handover = record.read(pod)
    return handover is None or now > handover.deadline + STAMP_SECONDS + LAST_RETRY_SECONDS


def abandon(pod: Json) -> Decision:
    """Let go of a marked pod that someone has relabelled, or orphaned from its workload."""
    summary = f"Removing the handover marks from pod {name_of(pod)}, which has left its workload"
    return decide(RULE, Reason.HANDOVER_ABANDONED, summary, Subject.of(pod), moves.disown(pod))


def _needs_attention(pod: Json) -> bool:
    return record.is_marked(pod) and not is_terminating(pod)


def _queue_position(pod: Json) -> tuple[float, str]:
    handover = record.read(pod)
    return (handover.since if handover else 0, name_of(pod))


def _may_change_unseen(snapshot: Snapshot, pod: Json, handover: Handover | None, now: float) -> bool:
    """Time, an uncordon and a budget's room reach us by no watch. A node's return does."""
    if handover is None or not snapshot.node_of(pod).healthy:
        return False
    return handover.cause is Cause.SILENT_NODE or now < handover.deadline + LAST_RETRY_SECONDS


def _hold_ends_as(snapshot: Snapshot, pod: Json, handover: Handover, now: float) -> Handover | None:
    deadline = replacement.deadline(snapshot, handover)
    if now >= deadline or not snapshot.settings.surge or obstacle(snapshot, pod):
        return handover.at(Stage.SPENT).ending(deadline)
    if endings.cause_has_passed(snapshot, pod, handover, now):
        return handover.at(Stage.UNDONE).ending(deadline)
    return None


def _is_late(snapshot: Snapshot, pod: Json, now: float) -> bool:
    """On a healthy node its release would have ended by now."""
    handover = record.read(pod)
    waits = handover and now >= handover.deadline + LAST_RETRY_SECONDS and not snapshot.node_of(pod).healthy
    return bool(waits) and not replacement.is_replaced(snapshot, pod, now)
