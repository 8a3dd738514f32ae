"""Replace a pod that crashes while its siblings run: the fault is then likely its own or its node's."""

from steadypod.kube.exits import last_exits
from steadypod.kube.objects import Json, controller_uid, dig, name_of
from steadypod.kube.pods import container_statuses, is_ready, node_name, ready_since
from steadypod.model.decisions import Plan, Why
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import machine, moves, record
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.handover.record import COOL_DOWN_SECONDS, Cause

RULE = "crashloops"
RESTARTS = 3
# A pod of a broken revision can be ready for a moment before its first crash.
_FIRST_RUN_SECONDS = 20
# Restarts do not change a workload's status, so no watch reports them.
_POLL_SECONDS = 5


def is_crash_looping(pod: Json) -> bool:
    return not is_ready(pod) and any(
        status.get("restartCount", 0) >= RESTARTS
        and (
            dig(status, "state", "waiting", "reason") == "CrashLoopBackOff"
            or (dig(status, "state", "terminated") and not status.get("ready"))
        )
        for status in container_statuses(pod)
    )


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    if not snapshot.settings.move_crashloops:
        return
    if not all(map(is_ready, snapshot.live_pods)):
        plan.look_again(_POLL_SECONDS)
    # One at a time: a replacement that crashes too then waits out its predecessor's cool-down.
    if any(map(record.is_marked, snapshot.live_pods)):
        return
    for pod in filter(is_crash_looping, snapshot.live_pods):
        earlier = record.read(pod)
        if (earlier and earlier.cools_down(Cause.CRASH_LOOP, now)) or not snapshot.node_of(pod).healthy:
            continue
        revision = [each for each in snapshot.live_pods if controller_uid(each) == controller_uid(pod)]
        why = obstacle(snapshot, pod)
        if not why and 2 * sum(_is_steady(each, now) for each in revision) < len(revision):
            why = Why("too few pods of its revision run steadily, so a new one would crash too")
        if why:
            summary = f"Not moving crash-looping pod {name_of(pod)}"
            plan.add(snapshot.decide(RULE, Reason.CRASH_LOOP_NOT_MOVED, summary, why=why, topic=why.cause))
            continue
        because = f"it crash-loops alone on node {node_name(pod)}: {'; '.join(last_exits(pod)[:3])}"
        handover = moves.begin(snapshot, pod, Cause.CRASH_LOOP, now, COOL_DOWN_SECONDS)
        plan.add(machine.start(snapshot, pod, handover, because))
        return


def _is_steady(pod: Json, now: float) -> bool:
    """Ready, and not merely between two crashes."""
    never_restarted = not any(status.get("restartCount") for status in container_statuses(pod))
    proof = _FIRST_RUN_SECONDS if never_restarted else COOL_DOWN_SECONDS
    return is_ready(pod) and now >= ready_since(pod) + proof
