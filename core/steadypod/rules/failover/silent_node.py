"""What happens to a silent node itself. Its workloads follow in `handover.failover`."""

import math
from dataclasses import dataclass, field

from steadypod import marks
from steadypod.kube.objects import Json, dig, format_time, labels_of, name_of
from steadypod.kube.pods import is_live, is_ready, some_names
from steadypod.model.context import Context
from steadypod.model.decisions import Decision, Patch, Plan, Subject, Write
from steadypod.model.nodes import Node, taints_of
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

    def decide(reason: str, message: str, *writes: Write, warning: bool = True) -> None:
        topic = dig(snapshot.obj, "metadata", "resourceVersion")
        plan.add(Decision(RULE, reason, message, Subject.of(snapshot.obj), writes, warning, topic))

    if snapshot.paused or snapshot.state is NodeState.ALIVE:
        if node.tainted:
            because = "steadypod is paused" if snapshot.paused else "it has renewed its lease"
            lift = Patch(snapshot.obj, {"spec": {"taints": others}})
            decide(
                "TaintLifted", f"Lifting the taint from node {node.name}, as {because}.", lift, warning=False
            )
        return plan
    if snapshot.state is not NodeState.SILENT or node.tainted:
        return plan

    protected = [each for each in snapshot.tenants if each.settings.enabled and each.settings.fast_failover]
    for tenant in protected:
        if tenant.settings.dry_run and tenant.workload:
            message = f"Dry run: node {node.name} is silent, and its pods would be failed over."
            plan.add(Decision(RULE, "DryRun", message, Subject(tenant.workload.key, tenant.workload.uid)))
    own = list(filter(is_live, snapshot.own_pods))
    if not own and all(each.settings.dry_run for each in protected):
        if node.ready:  # A pod that opts in may yet be scheduled here.
            plan.look_again(5)
        return plan

    if serving := list(filter(is_ready, own)):
        message = f"Marking steadypod's own pods on silent node {node.name} not ready: {some_names(serving)}."
        decide("OwnPodsMarkedNotReady", message, *(not_ready(pod, now) for pod in serving))
    replace_from = 0
    if any(labels_of(pod).get("app.kubernetes.io/component") == "webhook" for pod in own):
        replace_from = math.ceil(now + _ENDPOINT_DELAY_SECONDS)
        message = f"Making the API server drop its idle connections to the webhook on node {node.name}."
        decide(
            "WebhookReconnected",
            message,
            *(registration.reconnect(each, now) for each in snapshot.registrations),
        )
    # The taint comes last, as it is what tells every later pass that the rest is done.
    taint = {"key": marks.SILENT, "value": str(replace_from), "effect": "NoSchedule"}
    message = (
        f"Tainting node {name_of(snapshot.obj)}: its lease is overdue and its kubelet no longer answers."
    )
    decide("NodeSilent", message, Patch(snapshot.obj, {"spec": {"taints": [*others, taint]}}))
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
