"""Reading a node, and what is done to one that is lost or silent."""

import base64

import pytest

from steadypod.model.nodes import Node
from steadypod.rules.failover.silent_node import NodeSnapshot, reconcile_node
from steadypod.rules.failover.verdict import NodeState
from tests.rules import builders as b
from tests.rules.builders import NOW, pod, table, workload, world

THEIRS = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}
UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
OURS = {
    "key": "status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent",
    "value": "0",
    "effect": "NoSchedule",
}
OF_0_1_0 = OURS | {"key": "steadypod.dev/silent"}


def node(*taints, ready="True", labels=None, **spec):
    return {
        "kind": "Node",
        "metadata": {"name": "n1", "resourceVersion": "1", "labels": labels},
        "spec": {"taints": list(taints), **spec},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    }


READINGS = {
    "healthy": (node(THEIRS), {}),
    "unreachable": (node(UNREACHABLE, ready="Unknown"), {"ready": False, "shunned": True}),
    "its pods' tolerations run": (
        node(UNREACHABLE | {"effect": "NoExecute", "timeAdded": b.ago(5)}, ready="Unknown"),
        {"ready": False, "shunned": True, "failed_at": NOW - 5},
    ),
    "cordoned": (node(unschedulable=True), {"draining": True}),
    "Karpenter empties it": (
        node({"key": "karpenter.sh/disrupted"}),
        {"draining": True, "being_deleted": True},
    ),
    "autoscaler empties it": (
        node({"key": "ToBeDeletedByClusterAutoscaler"}),
        {"draining": True, "drain_times_out": True, "being_deleted": True},
    ),
    "autoscaler only considers it": (node({"key": "DeletionCandidateOfClusterAutoscaler"}), {}),
    "spot": (node(labels={"eks.amazonaws.com/capacityType": "SPOT"}), {"notice_seconds": 120}),
    "on demand": (node(labels={"eks.amazonaws.com/capacityType": "ON_DEMAND"}), {}),
    "out of service": (node({"key": "node.kubernetes.io/out-of-service"}), {"powered_off": True}),
    "shut down": (node({"key": "node.cloudprovider.kubernetes.io/shutdown"}), {"powered_off": True}),
    "our taint": (node(OURS | {"value": "1800000002"}), {"replace_from": 1800000002}),
    "the taint of 0.1.0": (node(OF_0_1_0 | {"value": "1800000002"}), {"replace_from": 1800000002}),
    "in a zone": (node(labels={"topology.kubernetes.io/zone": "a"}), {"zone": "a"}),
    "our taint, unreadable": (node(OURS | {"value": "soon"}), {"replace_from": 0}),
}


@pytest.mark.parametrize(("obj", "facts"), **table(READINGS))
def test_reading_a_node(obj, facts):
    assert Node.of(obj) == Node("n1", **{"ready": True} | facts)


def test_the_kubelet_is_sought_at_the_internal_address():
    addresses = [
        {"type": "ExternalIP", "address": "192.0.2.1"},
        {"type": "InternalIP", "address": "10.0.0.1"},
    ]
    status = {"addresses": addresses, "daemonEndpoints": {"kubeletEndpoint": {"Port": 10251}}}
    assert Node.of(node() | {"status": status}).kubelet == ("10.0.0.1", 10251)


def tenant(**settings):
    return world(of=workload(**settings)).context


def own(component):
    return pod(component, labels={"app.kubernetes.io/component": component})


def found(state=NodeState.SILENT, obj=None, **more):
    return NodeSnapshot(obj or node(THEIRS), state, **{"tenants": [tenant()]} | more)


REGISTRATION = b.thing("MutatingWebhookConfiguration", "steadypod")
MARKED_WEBHOOK = b.marked_not_ready(labels={"app.kubernetes.io/component": "webhook"})


def reconnected(seconds_ago):
    bundle = base64.b64encode(f"# reconnected {b.ago(seconds_ago)}\n".encode()).decode()
    return REGISTRATION | {"webhooks": [{"clientConfig": {"caBundle": bundle}}]}


TAINTED = node(THEIRS, OURS)
TAINT, LIFT = "NodeSilent Patch n1", "TaintLifted Patch n1"
CASES = {
    "silent": (found(), [TAINT]),
    "already tainted": (found(obj=TAINTED), []),
    "lost, with its lease not yet due": (found(NodeState.LOST), []),
    "lost, and hosts the webhook": (
        found(NodeState.LOST, own_pods=[own("webhook")], registrations=[REGISTRATION]),
        ["OwnPodsMarkedNotReady Patch webhook", "WebhookReconnected Patch steadypod"],
    ),
    "unsure": (found(NodeState.UNSURE), []),
    "widespread": (found(NodeState.WIDESPREAD), []),
    "alive": (found(NodeState.ALIVE), []),
    "paused": (found(paused=True), []),
    "empty": (found(tenants=[]), []),
    "nobody opted in": (found(tenants=[tenant(enabled=False), tenant(fast_failover=False)]), []),
    "dry run": (found(tenants=[tenant(dry_run=True)]), ["DryRun"]),
    "dry run beside a real one": (found(tenants=[tenant(dry_run=True), tenant()]), ["DryRun", TAINT]),
    "hosts the operator": (
        found(tenants=[], own_pods=[own("operator")]),
        ["OwnPodsMarkedNotReady Patch operator", TAINT],
    ),
    "hosts the webhook": (
        found(own_pods=[own("webhook")], registrations=[REGISTRATION]),
        ["OwnPodsMarkedNotReady Patch webhook", "WebhookReconnected Patch steadypod", TAINT],
    ),
    "tainted, and renews its lease": (found(NodeState.ALIVE, TAINTED), [LIFT]),
    "tainted by Kubernetes too": (found(obj=node(OURS, UNREACHABLE)), [LIFT]),
    "tainted by Kubernetes alone": (found(obj=node(UNREACHABLE)), []),
    "tainted, but marking its own pods failed": (
        found(obj=TAINTED, own_pods=[own("operator")]),
        ["OwnPodsMarkedNotReady Patch operator"],
    ),
    "tainted, but reconnecting failed": (
        found(obj=TAINTED, own_pods=[MARKED_WEBHOOK], registrations=[reconnected(60)]),
        ["WebhookReconnected Patch steadypod"],
    ),
    "tainted, and all is done": (
        found(obj=TAINTED, own_pods=[MARKED_WEBHOOK], registrations=[reconnected(5)]),
        [],
    ),
    "takes connections again": (
        found(NodeState.ANSWERS, TAINTED, own_pods=[MARKED_WEBHOOK]),
        ["ReadinessRestored Patch a"],
    ),
    "tainted, and paused": (found(obj=TAINTED, paused=True), [LIFT]),
    "tainted, and a new leader is unsure": (found(NodeState.UNSURE, TAINTED), []),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_what_is_done_to_a_node(snapshot, expected):
    assert b.summary(reconcile_node(snapshot, NOW).decisions) == expected


def taints_after(snapshot):
    return b.result_of(reconcile_node(snapshot, NOW).decisions[-1])["spec"]["taints"]


def test_the_taint_has_its_stored_form_and_others_survive():
    assert taints_after(found()) == [THEIRS, OURS]
    assert taints_after(found(NodeState.ALIVE, TAINTED)) == [THEIRS]
    assert taints_after(found(NodeState.ALIVE, node(OF_0_1_0, THEIRS))) == [THEIRS]


def test_in_a_zones_loss_the_taint_holds_the_nodes_turn():
    assert taints_after(found(turn_in=6))[-1] == OURS | {"value": "1800000006"}


def test_the_taint_delays_replacements_while_a_dead_webhook_could_admit_them():
    snapshot = found(own_pods=[own("webhook")], registrations=[REGISTRATION])
    assert taints_after(snapshot)[-1] == OURS | {"value": "1800000002"}
