"""The next move for each pod whose handover is under way.

A handover makes a ReplicaSet start a replacement while the old pod keeps serving. One patch releases the
pod: its Deployment becomes its controller, so the ReplicaSet is one short, while Services, budgets and the
garbage collector still see the pod. It ends with one more write: the pod is removed, or handed back.

All state is on the pod, and each pass decides from the snapshot alone, so any process can be killed between
two writes. Every write names the version of the pod that was read. If the webhook or a kubelet has changed
the pod meanwhile, the write fails and the pass starts again.
"""

from steadypod import marks
from steadypod.kube.exits import cause_of_death
from steadypod.kube.objects import (
    Json,
    controller_uid,
    dig,
    is_terminating,
    labels_of,
    name_of,
    owners_of,
    uid_of,
)
from steadypod.kube.pods import is_dead, is_live, is_ready, is_serving, ready_since
from steadypod.kube.selectors import selects
from steadypod.model.decisions import Decision, Delete, Evict, Patch, Plan, Subject, Why, Write, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import selector_of
from steadypod.rules.handover import moves, record
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.handover.record import HASH_LABEL, Cause, Handover, Stage

RULE = "handover"
STAMP_SECONDS = 30
"""A stamp outlives any eviction call that it was made for."""
LAST_RETRY_SECONDS = 30
"""After the deadline, the time that an evictor gets to try again and be let through."""
_RECOVERED_SECONDS = 60


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    # A second move, made from the same view of the pod, would wipe the marks of the first.
    failed_over = _moved(plan)
    released = sum(record.is_released(pod) and is_live(pod) for pod in snapshot.pods)
    surge_room = snapshot.workload.max_surge - released - len(failed_over)
    ours = set(map(uid_of, snapshot.our_pods))
    for pod in sorted(filter(_needs_attention, snapshot.pods), key=_queue_position):
        handover = record.read(pod)
        plan.look_again(1 if handover and now < handover.deadline + LAST_RETRY_SECONDS else 10)
        if uid_of(pod) in failed_over:
            continue
        if uid_of(pod) not in ours:
            plan.add(_settle(snapshot, pod, now, "the pod has opted out"))
        elif record.is_released(pod):
            if decision := _after_release(snapshot, pod, handover, now, plan):
                plan.add(decision)
        elif is_dead(pod):  # Its ReplicaSet replaces it unaided.
            plan.add(_bookkeeping(Reason.STAMP_CLEARED, pod, None))
        elif handover is None or handover.stage is not Stage.HELD:
            if handover is None or abs(now - handover.since) >= STAMP_SECONDS:
                plan.add(_bookkeeping(Reason.STAMP_CLEARED, pod, None))
        elif now >= handover.deadline or not snapshot.settings.surge or obstacle(snapshot, pod):
            plan.add(_bookkeeping(Reason.HOLD_ENDED, pod, handover.at(Stage.SPENT)))
        elif _cause_has_passed(snapshot, pod, handover, now):
            plan.add(_bookkeeping(Reason.HOLD_ENDED, pod, handover.at(Stage.UNDONE)))
        elif surge_room > 0:
            surge_room -= 1
            plan.add(start(snapshot, pod, handover, "it is being evicted"))
    plan.decisions += filter(None, (_return_if_stopping(snapshot, pod) for pod in snapshot.pods))


def start(snapshot: Snapshot, pod: Json, handover: Handover, because: str) -> Decision:
    summary = f"Starting a replacement for pod {name_of(pod)}"
    release = moves.release(snapshot, pod, handover)
    return snapshot.decide(
        RULE, Reason.HANDOVER_STARTED, summary, release, why=because, topic=f"{handover.pod} {handover.since}"
    )


def settle(snapshot: Snapshot, now: float, plan: Plan, because: str) -> None:
    """End every handover that is under way, and leave no mark of it."""
    for pod in snapshot.pods:
        if record.is_marked(pod):
            plan.add(_settle(snapshot, pod, now, because))
            plan.look_again(5)


def is_stray(pod: Json, deployment: Json | None, now: float) -> bool:
    """Whether no pass over a Deployment is going to move this marked pod on."""
    if deployment is None:
        return not record.is_released(pod)  # A released one is the garbage collector's, to delete or orphan.
    if not (controller_uid(pod) and selects(selector_of(deployment), labels_of(pod))):
        return True
    if record.is_released(pod):
        return controller_uid(pod) != uid_of(deployment)
    handover = record.read(pod)
    return handover is None or now > handover.deadline + STAMP_SECONDS + LAST_RETRY_SECONDS


def abandon(pod: Json) -> Decision:
    """Let go of a marked pod that someone has relabelled, or orphaned from its Deployment"""
    summary = f"Removing the handover marks from pod {name_of(pod)}, which has left its Deployment"
    return decide(RULE, Reason.HANDOVER_ABANDONED, summary, Subject.of(pod), moves.disown(pod))


def capacity(snapshot: Snapshot, now: float) -> int:
    """The available pods that are here to stay."""
    warm_up = dig(snapshot.obj, "spec", "minReadySeconds") or 0
    return sum(
        is_serving(pod)
        and not record.is_marked(pod)
        and snapshot.node_of(pod).healthy
        and (not warm_up or now >= ready_since(pod) + warm_up)
        for pod in snapshot.pods
    )


def _needs_attention(pod: Json) -> bool:
    return record.is_marked(pod) and not is_terminating(pod)


def _queue_position(pod: Json) -> tuple[float, str]:
    handover = record.read(pod)
    return (handover.since if handover else 0, name_of(pod))


def _moved(plan: Plan) -> dict[str, str | None]:
    """The pods that the plan already gives a new controller, and that controller, by their UIDs."""
    return {
        uid_of(write.obj): controller_uid(write.changes)
        for decision in plan.decisions
        for write in decision.writes
        if isinstance(write, Patch) and owners_of(write.changes)
    }


def _is_short(snapshot: Snapshot, replica_set: Json, plan: Plan) -> bool:
    """Whether the ReplicaSet can take a pod back without dropping one that serves."""
    moved = _moved(plan)
    serving = sum(
        is_serving(pod) and moved.get(uid_of(pod), controller_uid(pod)) == uid_of(replica_set)
        for pod in snapshot.pods
    )
    return serving < (dig(replica_set, "spec", "replicas") or 0)


def _after_release(
    snapshot: Snapshot, pod: Json, handover: Handover | None, now: float, plan: Plan
) -> Decision | None:
    def finish(write: Write, because: str) -> Decision:
        summary = f"Removing pod {name_of(pod)}"
        return snapshot.decide(RULE, Reason.HANDOVER_FINISHED, summary, write, why=because, topic=uid_of(pod))

    workload = snapshot.workload
    if is_dead(pod):
        return finish(Delete(pod), f"it died during its handover: {cause_of_death(pod)}")
    # A budget could refuse these evictions for ever, and does not bind a ReplicaSet's scale-down either.
    if workload.recreate:
        return finish(Delete(pod), "the strategy is now Recreate")
    if workload.replicas == 0:
        return finish(Delete(pod), "the Deployment is scaled to zero")

    overdue = handover is None or now >= handover.deadline + LAST_RETRY_SECONDS
    if capacity(snapshot, now) >= workload.replicas:
        return finish(Delete(pod) if overdue else Evict(pod), "the Deployment is at full strength without it")
    if handover and _cause_has_passed(snapshot, pod, handover, now):
        replica_set = _replica_set(snapshot, pod)
        if is_ready(pod) and replica_set and _is_short(snapshot, replica_set, plan):
            summary = f"Handing pod {name_of(pod)} back to its ReplicaSet"
            why = f"the cause ({handover.cause}) has passed"
            undo = moves.hand_back(pod, replica_set, _after_undo(handover, now))
            return snapshot.decide(
                RULE, Reason.HANDOVER_UNDONE, summary, undo, why=why, topic=f"{handover.pod} {handover.since}"
            )
    if not overdue:
        return None
    if handover and handover.cause is Cause.CRASH_LOOP and not is_ready(pod):
        return finish(Delete(pod), "it still crashes, although its replacement is not ready either")
    summary = (
        f"Pod {name_of(pod)} is still waiting for its replacement, and stays until the Deployment has "
        f"{workload.replicas} available without it"
    )
    return snapshot.decide(
        RULE, Reason.HANDOVER_OVERDUE, summary, why=Why(fix="find out why the new pod is not ready")
    )


def _cause_has_passed(snapshot: Snapshot, pod: Json, handover: Handover, now: float) -> bool:
    node = snapshot.node_of(pod)
    if not node.healthy:
        return False
    match handover.cause:
        case Cause.SILENT_NODE:
            return True
        case Cause.CRASH_LOOP:
            return is_ready(pod) and now >= ready_since(pod) + _RECOVERED_SECONDS
        case Cause.EVICTION:
            return not node.draining and (handover.draining or now >= handover.deadline + LAST_RETRY_SECONDS)


def _after_undo(handover: Handover, now: float) -> Handover | None:
    if handover.cause is Cause.SILENT_NODE:
        return None  # No cool-down: if the node fails again, the pod has to move again.
    in_time = handover.cause is Cause.EVICTION and now < handover.deadline
    return handover.at(Stage.UNDONE if in_time else Stage.SPENT)


def _settle(snapshot: Snapshot, pod: Json, now: float, because: str) -> Decision:
    if is_terminating(pod) or not record.is_released(pod):
        return _return_if_stopping(snapshot, pod) or _bookkeeping(Reason.STAMP_CLEARED, pod, None)
    replica_set = _replica_set(snapshot, pod)
    is_wanted_back = replica_set is not None and dig(replica_set, "spec", "replicas")
    workload = snapshot.workload
    if is_serving(pod) and not (
        is_wanted_back or workload.recreate or not workload.replicas or capacity(snapshot, now)
    ):
        summary = f"The handover of pod {name_of(pod)} ends only once another pod is ready"
        why = Why(
            "it is the only one that serves, and its ReplicaSet would delete it", "find out why none is"
        )
        return snapshot.decide(RULE, Reason.HANDOVER_OVERDUE, summary, why=why)
    # The ReplicaSet drops its least ready pod, so it keeps whichever of the two serves.
    write = moves.hand_back(pod, replica_set, None) if replica_set else Delete(pod)
    return snapshot.decide(
        RULE, Reason.HANDOVER_SETTLED, f"Ending the handover of {name_of(pod)}", write, why=because
    )


def _return_if_stopping(snapshot: Snapshot, pod: Json) -> Decision | None:
    """It may run on for long, as on a node that is cut off. Recreate waits only for a ReplicaSet's pods."""
    if not (is_terminating(pod) and record.is_released(pod) and (replica_set := _replica_set(snapshot, pod))):
        return None
    summary = f"Handing stopping pod {name_of(pod)} back to its ReplicaSet"
    return decide(RULE, Reason.STOPPING_POD_RETURNED, summary, None, moves.hand_back(pod, replica_set, None))


def _replica_set(snapshot: Snapshot, pod: Json) -> Json | None:
    revisions = (each for each in snapshot.revisions if not is_terminating(each))
    wanted = record.revision_hash(pod)
    return next((each for each in revisions if wanted and labels_of(each).get(HASH_LABEL) == wanted), None)


def _bookkeeping(reason: Reason, pod: Json, handover: Handover | None) -> Decision:
    summary = f"Removing the label {marks.HANDOVER} from pod {name_of(pod)}"
    return decide(RULE, reason, summary, None, moves.mark(pod, handover))
