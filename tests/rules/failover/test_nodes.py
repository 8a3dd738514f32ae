"""Reading a node, finding it silent, and what is then done to it."""

import base64

import pytest

from steadypod.model.nodes import Node
from steadypod.rules.failover.silent_node import NodeSnapshot, reconcile_node
from steadypod.rules.failover.verdict import Evidence, NodeState, after_probing, allowed_gap, judge
from tests.rules import builders as b
from tests.rules.builders import NOW, pod, table, workload, world

THEIRS = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}
UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
OURS = {"key": "steadypod.dev/silent", "value": "0", "effect": "NoSchedule"}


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
    "Karpenter empties it": (node({"key": "karpenter.sh/disrupted"}), {"draining": True}),
    "autoscaler empties it": (
        node({"key": "ToBeDeletedByClusterAutoscaler"}),
        {"draining": True, "drain_times_out": True},
    ),
    "autoscaler only considers it": (node({"key": "DeletionCandidateOfClusterAutoscaler"}), {}),
    "spot": (node(labels={"eks.amazonaws.com/capacityType": "SPOT"}), {"notice_seconds": 120}),
    "on demand": (node(labels={"eks.amazonaws.com/capacityType": "ON_DEMAND"}), {}),
    "out of service": (node({"key": "node.kubernetes.io/out-of-service"}), {"powered_off": True}),
    "shut down": (node({"key": "node.cloudprovider.kubernetes.io/shutdown"}), {"powered_off": True}),
    "our taint": (node(OURS | {"value": "1800000002"}), {"replace_from": 1800000002}),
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


@pytest.mark.parametrize(("duration", "gap"), [(40, 10.5), (20, 5.3)])
def test_the_allowed_gap_follows_the_lease(duration, gap):
    assert allowed_gap(duration) == pytest.approx(gap)


BOTH_WITNESSES = {
    "used_to_answer": True,
    "answers": False,
    "lease_unchanged": True,
    "peers_asked": 2,
    "peers_unanswered": 0,
    "overdue_nodes": 1,
    "all_nodes": 3,
}
FINDINGS = {
    "both witnesses": ({}, NodeState.SILENT),
    "kubelet port answers": ({"answers": True}, NodeState.UNSURE),
    "kubelet port never answered": ({"used_to_answer": False}, NodeState.UNSURE),
    "no fresh read confirms the lease": ({"lease_unchanged": False}, NodeState.UNSURE),
    "no peer to compare with": ({"peers_asked": 0}, NodeState.UNSURE),
    "two of three leases are late": ({"overdue_nodes": 2}, NodeState.WIDESPREAD),
    "a peer has stopped answering too": ({"peers_unanswered": 1}, NodeState.WIDESPREAD),
    "one of two nodes": ({"all_nodes": 2, "peers_asked": 1}, NodeState.SILENT),
    "a fifth of the nodes": ({"all_nodes": 100, "overdue_nodes": 20}, NodeState.SILENT),
    "more than a fifth": ({"all_nodes": 100, "overdue_nodes": 21}, NodeState.WIDESPREAD),
    "a tenth of a sample": ({"all_nodes": 100, "peers_asked": 10, "peers_unanswered": 1}, NodeState.SILENT),
    "a third of a sample": (
        {"all_nodes": 100, "peers_asked": 9, "peers_unanswered": 3},
        NodeState.WIDESPREAD,
    ),
}


@pytest.mark.parametrize(("evidence", "state"), **table(FINDINGS))
def test_judging_an_overdue_node(evidence, state):
    assert judge(Evidence(**BOTH_WITNESSES | evidence)) is state


@pytest.mark.parametrize(
    ("before", "accepts", "state"),
    [
        (NodeState.SILENT, True, NodeState.ANSWERS),
        (NodeState.SILENT, False, NodeState.UNSURE),
        (NodeState.UNSURE, True, NodeState.UNSURE),
    ],
)
def test_only_an_accepted_connection_ends_a_silence(before, accepts, state):
    assert after_probing(before, answers=True, accepts=accepts, overdue_seconds=1) is state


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


def test_the_taint_delays_replacements_while_a_dead_webhook_could_admit_them():
    snapshot = found(own_pods=[own("webhook")], registrations=[REGISTRATION])
    assert taints_after(snapshot)[-1] == OURS | {"value": "1800000002"}
