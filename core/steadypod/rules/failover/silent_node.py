"""What happens to a silent node itself. Its workloads follow in `stranded_pods`."""

import math
from dataclasses import dataclass, field

from steadypod import marks
from steadypod.kube.objects import Json, dig, format_time, labels_of
from steadypod.kube.pods import is_live, is_ready, some_names
from steadypod.model.context import Context
from steadypod.model.decisions import Patch, Plan, Subject, Write, decide
from steadypod.model.nodes import Node, taints_of
from steadypod.model.reasons import Reason
from steadypod.rules import registration
from steadypod.rules.failover.verdict import NodeState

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


def reconcile_node(snapshot: NodeSnapshot, now: float) -> Plan:
    plan, node = Plan(), Node.of(snapshot.obj)
    others = [taint for taint in taints_of(snapshot.obj) if taint["key"] != marks.SILENT]

    def act(reason: Reason, summary: str, *writes: Write, why: str = "") -> None:
        topic = dig(snapshot.obj, "metadata", "resourceVersion")
        plan.add(decide(RULE, reason, summary, Subject.of(snapshot.obj), *writes, why=why, topic=topic))

    if snapshot.paused or snapshot.state is NodeState.ALIVE:
        if node.tainted:
            because = "steadypod is paused" if snapshot.paused else "it has renewed its lease"
            lift = Patch(snapshot.obj, {"spec": {"taints": others}})
            act(Reason.TAINT_LIFTED, f"Lifting the taint from node {node.name}", lift, why=because)
        return plan
    if snapshot.state is not NodeState.SILENT or node.tainted:
        return plan

    protected = [each for each in snapshot.tenants if each.settings.enabled and each.settings.fast_failover]
    for tenant in protected:
        if tenant.settings.dry_run and tenant.workload:
            summary = f"Dry run: node {node.name} is silent, and its pods would be failed over"
            plan.add(decide(RULE, Reason.DRY_RUN, summary, Subject(tenant.workload.key, tenant.workload.uid)))
    own = list(filter(is_live, snapshot.own_pods))
    if not own and all(each.settings.dry_run for each in protected):
        if node.ready:  # A pod that opts in may yet be scheduled here.
            plan.look_again(5)
        return plan

    if serving := list(filter(is_ready, own)):
        summary = f"Marking steadypod's own pods on silent node {node.name} not ready: {some_names(serving)}"
        act(Reason.OWN_PODS_MARKED_NOT_READY, summary, *(not_ready(pod, now) for pod in serving))
    replace_from = 0
    if any(labels_of(pod).get("app.kubernetes.io/component") == "webhook" for pod in own):
        replace_from = math.ceil(now + _ENDPOINT_DELAY_SECONDS)
        summary = f"Making the API server drop its idle connections to the webhook on node {node.name}"
        act(
            Reason.WEBHOOK_RECONNECTED,
            summary,
            *(registration.reconnect(each, now) for each in snapshot.registrations),
        )
    # The taint comes last, as it is what tells every later pass that the rest is done.
    taint = {"key": marks.SILENT, "value": str(replace_from), "effect": "NoSchedule"}
    tainted = Patch(snapshot.obj, {"spec": {"taints": [*others, taint]}})
    why = "its lease is overdue and its kubelet no longer answers"
    act(Reason.NODE_SILENT, f"Tainting node {node.name}", tainted, why=why)
    return plan


def not_ready(pod: Json, now: float) -> Patch:
    """Take a pod out of its Services. Only its kubelet ever puts it back."""
    unready = {
        "status": "False",
        "reason": "NodeSilent",
        "message": "steadypod found the node silent",
        "lastTransitionTime": format_time(now),
    }
    conditions = [each | unready if each["type"] == "Ready" else each for each in pod["status"]["conditions"]]
    return Patch(pod, {"status": {"conditions": conditions}}, "status")
