"""How a release ends: the pod is removed, or handed back to its ReplicaSet. Every release does end."""

from steadypod import marks
from steadypod.kube.exits import cause_of_death
from steadypod.kube.objects import (
    Json,
    controller_uid,
    created_at,
    dig,
    is_terminating,
    name_of,
    uid_of,
)
from steadypod.kube.pods import is_dead, is_live, is_ready, is_serving, ready_since
from steadypod.model.decisions import Decision, Delete, Evict, Plan, Why, Write, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import budgets, moves, record, replacement
from steadypod.rules.handover.record import LAST_RETRY_SECONDS, Cause, Handover, Stage

RULE = "handover"
_RECOVERED_SECONDS = 60
# A kubelet corrects the status of its pods every 10 s, so by then it has had its say.
_CONFIRMED_SECONDS = 12


def after_release(snapshot: Snapshot, pod: Json, now: float, plan: Plan) -> None:
    def remove(write: Write, because: str) -> None:
        summary = f"Removing pod {name_of(pod)}"
        plan.add(
            snapshot.decide(RULE, Reason.HANDOVER_FINISHED, summary, write, why=because, topic=uid_of(pod))
        )

    def hand_back(because: str) -> None:
        ended = handover and _after_undo(snapshot, handover, now)
        _hand_back(snapshot, pod, plan, Reason.HANDOVER_UNDONE, because, ended)

    workload, handover, node = snapshot.workload, record.read(pod), snapshot.node_of(pod)
    cause = handover.cause if handover else None
    overdue = handover is None or now >= replacement.deadline(snapshot, handover) + LAST_RETRY_SECONDS
    if is_dead(pod):
        remove(Delete(pod), f"it died during its handover: {cause_of_death(pod)}")
    # A budget could refuse these evictions for ever, and does not bind a ReplicaSet's scale-down either.
    elif workload.recreate:
        remove(Delete(pod), "the strategy is now Recreate")
    elif workload.replicas == 0:
        remove(Delete(pod), f"the {workload.kind} is scaled to zero")
    elif cause is Cause.CRASH_LOOP and overdue and not is_ready(pod):
        remove(Delete(pod), "it still crashes")
    elif cause is not Cause.SILENT_NODE and not overdue and (write := _removal(snapshot, pod, now)):
        remove(write, f"the {workload.kind} is at full strength without it")
    elif not _wanted(replacement.revision_of(snapshot, pod)):
        hand_back("a rollout has retired its revision")
    elif not node.healthy:
        pass  # Kubernetes evicts it when its toleration ends, unless the node returns first.
    elif not all(map(record.is_released, snapshot.serving_on_unhealthy_nodes)):
        pass  # The ReplicaSet might keep that pod, and drop this one.
    elif handover and cause_has_passed(snapshot, pod, handover, now):
        hand_back("its node is back" if cause is Cause.SILENT_NODE else f"the cause ({cause}) has passed")
    elif overdue and cause is not Cause.SILENT_NODE:
        hand_back("it was neither replaced nor evicted in time")


def settle(snapshot: Snapshot, pod: Json, plan: Plan, because: str) -> None:
    """End the pod's handover at once, and leave no mark of it."""
    if record.is_released(pod) and not is_terminating(pod):
        _hand_back(snapshot, pod, plan, Reason.HANDOVER_SETTLED, because, None)
    else:
        plan.add(return_if_stopping(snapshot, pod) or unmark(Reason.STAMP_CLEARED, pod, None))


def cause_has_passed(snapshot: Snapshot, pod: Json, handover: Handover, now: float) -> bool:
    node = snapshot.node_of(pod)
    if not node.healthy:
        return False
    match handover.cause:
        case Cause.SILENT_NODE if is_ready(pod):
            return now >= ready_since(pod) + _CONFIRMED_SECONDS
        case Cause.SILENT_NODE:  # It may be restarting after a reboot.
            return now >= max(ready_since(pod), node.ready_since) + _RECOVERED_SECONDS
        case Cause.CRASH_LOOP:
            return is_ready(pod) and now >= ready_since(pod) + _RECOVERED_SECONDS
        case _:
            return handover.draining and not (node.draining or handover.outlasts_drain)


def return_if_stopping(snapshot: Snapshot, pod: Json) -> Decision | None:
    """It may run on for long, as on a node that is cut off. Recreate waits only for a ReplicaSet's pods."""
    if not (
        is_terminating(pod)
        and record.is_released(pod)
        and (revision := replacement.revision_of(snapshot, pod))
    ):
        return None
    summary = f"Handing stopping pod {name_of(pod)} back to its {revision['kind']}"
    return decide(RULE, Reason.STOPPING_POD_RETURNED, summary, None, moves.hand_back(pod, revision, None))


def unmark(reason: Reason, pod: Json, handover: Handover | None) -> Decision:
    summary = f"Removing the label {marks.HANDOVER} from pod {name_of(pod)}"
    return decide(RULE, reason, summary, None, moves.mark(pod, handover))


def _removal(snapshot: Snapshot, pod: Json, now: float) -> Write | None:
    if not budgets.is_full_by_miscount(snapshot, pod):
        return Evict(pod) if replacement.is_replaced(snapshot, pod, now) else None
    # Such a budget lets no pod go, so there is no race to lose. Nor will the evictor's retry end this
    # handover, as it does when the pod's siblings are waiting their turns.
    serving = sum(is_serving(each) and not record.is_released(each) for each in snapshot.pods)
    can_go = serving >= snapshot.workload.replicas and replacement.stand_ins(snapshot, pod, now)
    return Delete(pod) if can_go else None


def _hand_back(
    snapshot: Snapshot, pod: Json, plan: Plan, reason: Reason, because: str, ended: Handover | None
) -> None:
    revision, topic = replacement.revision_of(snapshot, pod), f"{uid_of(pod)} {ready_since(pod)} {because}"
    if not _wanted(revision) and _is_indispensable(snapshot, pod):
        summary = f"The handover of pod {name_of(pod)} ends only once another pod is ready"
        why = Why("it is the only one that serves, and its revision is retired", "find out why none is")
        plan.add(snapshot.decide(RULE, Reason.HANDOVER_OVERDUE, summary, why=why))
        return
    if revision is None:
        summary = f"Removing pod {name_of(pod)}, whose revision is gone"
        plan.add(snapshot.decide(RULE, reason, summary, Delete(pod), why=because, topic=topic))
        return
    # Of two ready pods the ReplicaSet might drop either, and one may be ready by the time that it looks.
    if extra := _extra_pod(snapshot, pod, revision, plan):
        summary = f"Removing replacement pod {name_of(extra)}, which is no longer needed"
        plan.add(snapshot.decide(RULE, Reason.REPLACEMENT_REMOVED, summary, Delete(extra), why=because))
        if extra is pod:  # It was a replacement itself, before its own node fell silent.
            return
    summary = f"Handing pod {name_of(pod)} back to its {revision['kind']}"
    back = moves.hand_back(pod, revision, ended)
    plan.add(snapshot.decide(RULE, reason, summary, back, why=because, topic=topic))


def _extra_pod(snapshot: Snapshot, returning: Json, revision: Json, plan: Plan) -> Json | None:
    """The pod that is least missed, if the ReplicaSet would have to drop one to take a pod back."""
    owner, moved = uid_of(revision), moves.planned(plan)
    deleted = {
        uid_of(each.obj) for decision in plan.decisions for each in decision.writes if type(each) is Delete
    }
    rivals = [
        pod
        for pod in snapshot.pods
        if is_live(pod)
        and uid_of(pod) not in deleted
        and moved.get(uid_of(pod), controller_uid(pod)) == owner
        # A pod on a node in trouble stays until its toleration ends, and is no ground for removing another.
        and snapshot.node_of(pod).healthy
    ]
    serves = is_serving(returning) and snapshot.node_of(returning).healthy
    if not (serves and 0 < _wanted(revision) <= len(rivals)):
        return None
    return max(*rivals, returning, key=lambda pod: (not is_ready(pod), created_at(pod)))


def _is_indispensable(snapshot: Snapshot, pod: Json) -> bool:
    others = (each for each in snapshot.pods if is_live(each) and not record.is_released(each))
    return (
        is_serving(pod)
        and snapshot.workload.replicas > 0
        and not snapshot.workload.recreate
        and not any(is_ready(each) and snapshot.node_of(each).healthy for each in others)
        and not replacement.is_blocked(snapshot)
    )


def _wanted(revision: Json | None) -> int:
    return dig(revision, "spec", "replicas") or 0


def _after_undo(snapshot: Snapshot, handover: Handover, now: float) -> Handover | None:
    if handover.cause is Cause.SILENT_NODE:
        return None  # No cool-down: if the node fails again, the pod has to move again.
    deadline = replacement.deadline(snapshot, handover)
    in_time = handover.cause is Cause.EVICTION and now < deadline
    return handover.at(Stage.UNDONE if in_time else Stage.SPENT).ending(deadline)
