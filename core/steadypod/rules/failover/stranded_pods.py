"""Move a workload's traffic and pods off a silent node."""

from steadypod import marks
from steadypod.kube.objects import Json, dig, name_of, uid_of
from steadypod.kube.pods import is_live, is_ready, is_serving, node_name, ready_since, tolerates
from steadypod.model.decisions import Plan
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.failover.silent_node import not_ready
from steadypod.rules.handover import machine, moves, record
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.handover.record import Cause, Handover, Stage

RULE = "failover"


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    if not snapshot.settings.fast_failover:
        return
    stranded = [pod for pod in snapshot.live_pods if (node := snapshot.node_of(pod)).silent and node.tainted]
    if not stranded:
        return
    _take_out_of_service(snapshot, [pod for pod in stranded if is_ready(pod)], now, plan)
    for pod in stranded:
        if record.is_released(pod):
            continue
        if why := obstacle(snapshot, pod) or _would_land_there_again(snapshot, pod):
            summary = f"Not replacing pod {name_of(pod)} early, though node {node_name(pod)} is silent"
            plan.add(snapshot.decide(RULE, Reason.FAILOVER_SKIPPED, summary, why=why))
        elif (left := (snapshot.node_of(pod).replace_from or 0) - now) > 0:
            plan.look_again(left)
        else:
            handover = _handover(snapshot, pod, now)
            plan.add(machine.start(snapshot, pod, handover, f"node {node_name(pod)} is silent"))


def _handover(snapshot: Snapshot, pod: Json, now: float) -> Handover:
    # A held eviction keeps its cause and deadline, or the node's return would undo it and restart its clock.
    if (held := record.read(pod)) and held.stage is Stage.HELD:
        return held
    return moves.begin(snapshot, pod, Cause.SILENT_NODE, now, snapshot.settings.surge_timeout_seconds)


def _take_out_of_service(snapshot: Snapshot, pods: list[Json], now: float, plan: Plan) -> None:
    elsewhere = sum(is_serving(pod) and snapshot.node_of(pod).healthy for pod in snapshot.pods)
    is_daemon = snapshot.workload.kind == "DaemonSet"
    size = sum(map(is_live, snapshot.pods)) if is_daemon else snapshot.workload.replicas
    for pod in pods:
        about = f"pod {name_of(pod)} on silent node {node_name(pod)}"
        topic = f"{uid_of(pod)} {ready_since(pod)}"
        # Were the alarm false, the rest must be able to carry the load.
        if 2 * elsewhere >= max(size, 1):
            summary = f"Marking {about} not ready, so that it gets no traffic"
            plan.add(
                snapshot.decide(RULE, Reason.POD_MARKED_NOT_READY, summary, not_ready(pod, now), topic=topic)
            )
        else:
            summary = f"Leaving {about} in service until half of the workload is ready on other nodes"
            plan.add(snapshot.decide(RULE, Reason.POD_LEFT_IN_SERVICE, summary, topic=topic))


def _would_land_there_again(snapshot: Snapshot, pod: Json) -> str | None:
    """Such a replacement would be handed over in its turn, without end."""
    if dig(snapshot.revision_of(pod), "spec", "template", "spec", "nodeName"):
        return "its template names the node"
    # The pod's own tolerations, since admission can add to the template's.
    if any(tolerates(each, marks.SILENT, "NoSchedule") for each in pod["spec"].get("tolerations") or ()):
        return f"it tolerates the taint {marks.SILENT}, so its replacement could land on the same node"
    return None
