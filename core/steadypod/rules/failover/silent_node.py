"""What happens to a silent node itself. Its workloads follow in `stranded_pods`."""

import math
from dataclasses import dataclass, field, replace

from steadypod import marks
from steadypod.kube.objects import Json, dig
from steadypod.kube.pods import is_live, is_ready, ready_since, some_names
from steadypod.model.context import Context
from steadypod.model.decisions import Patch, Plan, Subject, Write, decide
from steadypod.model.nodes import Node, taints_of
from steadypod.model.reasons import Reason
from steadypod.rules.failover import readiness
from steadypod.rules.failover.verdict import NodeState
from steadypod.rules.installation import registration
from steadypod.rules.installation.own_pods import part_of

RULE = "silence"
# Time for kube-proxy to drop a dead webhook replica, which would let replacements in unprotected.
_ENDPOINT_DELAY_SECONDS = 1.5


@dataclass(frozen=True)
class NodeSnapshot:
    obj: Json
    state: NodeState
    paused: bool = False
    tenants: list[Context] = field(default_factory=list)
    """One for each workload with a live pod on the node."""
    own_pods: list[Json] = field(default_factory=list)
    registrations: list[Json] = field(default_factory=list)
    turn_in: float = 0
    """In a zone's loss, the seconds until its pods may be replaced."""


def reconcile_node(snapshot: NodeSnapshot, now: float) -> Plan:
    plan, node = Plan(), Node.of(snapshot.obj)
    others = [taint for taint in taints_of(snapshot.obj) if taint["key"] not in marks.SILENT_KEYS]
    own = list(filter(is_live, snapshot.own_pods))

    def act(reason: Reason, summary: str, *writes: Write, why: str = "") -> None:
        if writes:
            topic = dig(snapshot.obj, "metadata", "resourceVersion")
            plan.add(decide(RULE, reason, summary, Subject.of(snapshot.obj), *writes, why=why, topic=topic))

    if node.tainted and (because := _no_taint_because(snapshot, node)):
        lift = Patch(snapshot.obj, {"spec": {"taints": others}})
        act(Reason.TAINT_LIFTED, f"Lifting the taint from node {node.name}", lift, why=because)
    if snapshot.state.is_back:
        back = (readiness.ready_again(pod, replace(node, answers=True), now) for pod in own)
        act(
            Reason.READINESS_RESTORED,
            f"Marking steadypod's own pods on {node.name} ready again",
            *filter(None, back),
        )
    if not snapshot.state.is_gone or _no_taint_because(snapshot, node):
        return plan

    # Each step is judged by its own result, so one that fails is tried again whatever became of the others.
    serving = list(filter(is_ready, own))
    summary = f"Marking steadypod's own pods on silent node {node.name} not ready: {some_names(serving)}"
    act(Reason.OWN_PODS_MARKED_NOT_READY, summary, *(readiness.not_ready(pod, now) for pod in serving))
    webhooks = [pod for pod in own if part_of(pod) == "webhook"]
    marked_at = max((now if is_ready(pod) else ready_since(pod) for pod in webhooks), default=0)
    if webhooks:
        due = [each for each in snapshot.registrations if registration.reconnected_at(each) < marked_at]
        summary = f"Making the API server drop its idle connections to the webhook on node {node.name}"
        act(Reason.WEBHOOK_RECONNECTED, summary, *(registration.reconnect(each, now) for each in due))
    if node.tainted or snapshot.state is not NodeState.SILENT:
        return plan

    protected = [each for each in snapshot.tenants if each.settings.enabled and each.settings.fast_failover]
    for tenant in protected:
        if tenant.settings.dry_run and tenant.workload:
            summary = f"Dry run: node {node.name} is silent, and its pods would be failed over"
            plan.add(decide(RULE, Reason.DRY_RUN, summary, Subject(tenant.workload.key, tenant.workload.uid)))
    if not own and all(each.settings.dry_run for each in protected):
        if node.ready:  # A pod that opts in may yet be scheduled here.
            plan.look_again(5)
        return plan
    start = max(marked_at + _ENDPOINT_DELAY_SECONDS, now + snapshot.turn_in)
    replace_from = math.ceil(start) if start > now else 0
    taint = {"key": marks.SILENT, "value": str(replace_from), "effect": "NoSchedule"}
    tainted = Patch(snapshot.obj, {"spec": {"taints": [*others, taint]}})
    why = "its lease is overdue and its kubelet no longer answers"
    act(Reason.NODE_SILENT, f"Tainting node {node.name}", tainted, why=why)
    return plan


def _no_taint_because(snapshot: NodeSnapshot, node: Node) -> str | None:
    if snapshot.paused:
        return "steadypod is paused"
    if snapshot.state is NodeState.ALIVE:
        return "it has renewed its lease"
    # Kubernetes lifts its own taint whether or not an operator is left.
    return "Kubernetes has tainted it too" if node.shunned else None
