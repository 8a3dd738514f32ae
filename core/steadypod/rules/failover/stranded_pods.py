"""Move a workload's traffic and pods off a node that is silent, or that Kubernetes has marked as failed."""

from functools import cached_property

from steadypod import marks
from steadypod.kube.objects import Json, dig, name_of, uid_of
from steadypod.kube.placement import tolerates_taint
from steadypod.kube.pods import is_live, is_ready, is_serving, node_name, ready_since
from steadypod.model.decisions import Plan, Why
from steadypod.model.nodes import Node
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.failover import readiness
from steadypod.rules.handover import machine, moves, record, replacement
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.handover.record import Cause, Handover, Stage

RULE = "failover"
# A kubelet that restarts can report its node not ready for a few seconds.
_FAILED_SECONDS = 10
_POLL_SECONDS = 2


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    capacity = Capacity(snapshot)
    for pod in snapshot.live_pods:
        node = snapshot.node_of(pod)
        if back := readiness.ready_again(pod, node, now):
            summary, topic = f"Marking pod {name_of(pod)} ready again", f"{uid_of(pod)} {ready_since(pod)}"
            why = f"node {node.name} is back"
            plan.add(snapshot.decide(RULE, Reason.READINESS_RESTORED, summary, back, why=why, topic=topic))
        elif snapshot.settings.fast_failover and node.silent and is_ready(pod):
            _take_out_of_service(snapshot, pod, capacity.needs_because(pod), now, plan)
        elif node.silent and readiness.is_withdrawn(pod):
            plan.withdrawn += ((node.name, address) for address in readiness.addresses_of(pod))
    # A pod that was not ready is no loss, and nothing says that its replacement would be.
    for pod in snapshot.live_pods if snapshot.settings.fast_failover else ():
        start = replace_from(snapshot.node_of(pod))
        if start is not None and readiness.kubelet_says_ready(pod) and not record.is_released(pod):
            _replace(snapshot, pod, start, now, plan)


def replace_from(node: Node) -> float | None:
    """When the node's pods may be replaced; None if nothing is known to be wrong with it."""
    if node.silent and node.tainted:
        return node.replace_from
    return None if node.failed_at is None or node.ready else node.failed_at + _FAILED_SECONDS


def not_replaced_because(snapshot: Snapshot, pod: Json) -> Why | None:
    return snapshot.context.stays_because(pod) or obstacle(snapshot, pod) or _would_land_there(snapshot, pod)


def _replace(snapshot: Snapshot, pod: Json, start: float, now: float, plan: Plan) -> None:
    trouble = f"node {node_name(pod)} {'is silent' if snapshot.node_of(pod).ready else 'has failed'}"
    if why := not_replaced_because(snapshot, pod):
        summary = f"Not replacing pod {name_of(pod)} early, though {trouble}"
        plan.add(
            snapshot.decide(RULE, Reason.FAILOVER_SKIPPED, summary, why=why, topic=f"{uid_of(pod)} {why}")
        )
    elif start > now:
        plan.look_again(start - now)
    else:
        plan.add(machine.start(snapshot, pod, _handover(snapshot, pod, now), trouble))


def _handover(snapshot: Snapshot, pod: Json, now: float) -> Handover:
    # A held eviction keeps its cause and deadline, or the node's return would undo it and restart its clock.
    if (held := record.read(pod)) and held.stage is Stage.HELD:
        return held
    seconds = snapshot.settings.surge_timeout_seconds or replacement.HOPEFUL_HOLD_SECONDS
    return moves.begin(snapshot, pod, Cause.SILENT_NODE, now, seconds)


def _take_out_of_service(snapshot: Snapshot, pod: Json, why: str | None, now: float, plan: Plan) -> None:
    about = f"pod {name_of(pod)} on silent node {node_name(pod)}"
    topic = f"{uid_of(pod)} {ready_since(pod)}"
    if why:
        plan.add(
            snapshot.decide(
                RULE, Reason.POD_LEFT_IN_SERVICE, f"Leaving {about} in service", why=why, topic=topic
            )
        )
        if snapshot.fellow_pods:  # Their readiness shows in no status of this workload.
            plan.look_again(_POLL_SECONDS)
    else:
        summary, unready = (
            f"Marking {about} not ready, so that it gets no traffic",
            readiness.not_ready(pod, now),
        )
        plan.add(snapshot.decide(RULE, Reason.POD_MARKED_NOT_READY, summary, unready, topic=topic))
        if not snapshot.settings.dry_run:
            plan.look_again(0)  # To tell the agents, once it is done.


class Capacity:
    """Were the alarm false, the other pods would have to carry the load.

    A zone can hold thousands of a workload's pods, so that is worked out once for it and for each Service.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._services: dict[str, bool] = {}

    def needs_because(self, pod: Json) -> str | None:
        if not self._workload_carries_on:
            return "less than half of the workload is ready on other nodes"
        for service in self._snapshot.services_of(pod):
            if dig(service, "spec", "internalTrafficPolicy") == "Local":
                return f"Service {name_of(service)} sends that node's clients to no other pod"
            if not self._carries_on(service):
                return f"less than half of the pods of Service {name_of(service)} are ready on other nodes"
        return None

    @cached_property
    def _workload_carries_on(self) -> bool:
        pods, workload = self._snapshot.pods, self._snapshot.workload
        return self._are_half(
            pods, sum(map(is_live, pods)) if workload.kind == "DaemonSet" else workload.replicas
        )

    def _carries_on(self, service: Json) -> bool:
        if (name := name_of(service)) not in self._services:
            # A released pod is counted by its replacement.
            pods = [each for each in self._snapshot.endpoints_of(service) if not record.is_released(each)]
            self._services[name] = self._are_half(pods, len(pods))
        return self._services[name]

    def _are_half(self, pods: list[Json], size: int) -> bool:
        return 2 * sum(is_serving(each) and self._snapshot.node_of(each).healthy for each in pods) >= max(
            size, 1
        )


def _would_land_there(snapshot: Snapshot, pod: Json) -> Why | None:
    if dig(snapshot.revision_of(pod), "spec", "template", "spec", "nodeName"):
        return Why("its template names the node")
    # The pod's own tolerations, since admission can add to the template's.
    if tolerates_taint(pod, {"key": marks.SILENT, "effect": "NoSchedule"}):
        return Why(f"it tolerates the taint {marks.SILENT}, so its replacement could land on the same node")
    return None
