"""The webhook's side of a handover: which evictions are held, and when they are let go."""

from dataclasses import replace

import pytest

from steadypod.model.nodes import Node
from steadypod.rules.handover.eviction import EvictionAnswer, review
from tests.rules import builders as b
from tests.rules.builders import CORDONED, NOW, budget, marked, pod, released, table, workload, world

SIBLING = pod("b", "n2")
STARTING = pod("new", "n2", ready=False)
SPENT = marked(pod(), "spent", age=100)
FULL_BUDGET = {"of": workload(2), "neighbours": [budget(minAvailable=2, room=0)]}


def evict(snapshot, now=NOW, beside=()):
    """Review the first pod as the webhook does. Returns the verdict, and the pod as it is left."""
    first, *others = snapshot.candidate_pods
    for _ in range(2):
        verdict = review(replace(snapshot, candidate_pods=[first, *others]), first, now, beside)
        if verdict.decision and verdict.decision.writes:
            first = b.result_of(verdict.decision)
        if verdict.answer is not EvictionAnswer.STAMP_FIRST:
            return verdict, first
    raise AssertionError("one stamp must be enough")


def draining(*pods, **more):
    return world(*pods, **{"n1": CORDONED} | more)


HELD = {
    "only replica": draining(pod()),
    "only replica, without a cordon": world(pod()),
    "only replica, minAvailable 1": draining(pod(), neighbours=[budget(minAvailable=1, room=0)]),
    "sibling on the same node": world(pod(), pod("b")),
    "sibling is not ready": draining(pod(), pod("b", "n2", ready=False)),
    "sibling is terminating": draining(pod(), b.terminating(SIBLING)),
    "sibling's node is cordoned": draining(pod(), SIBLING, n2=CORDONED),
    "sibling's node is silent": draining(pod(), SIBLING, n2=b.SILENT),
    "sibling's node is not Ready": draining(pod(), SIBLING, n2=b.NOT_READY),
    "sibling is being evicted": draining(pod(), marked(SIBLING, "stamped")),
    "sibling is released": draining(pod(), released(SIBLING)),
    "sibling is being let go": draining(pod(), marked(SIBLING, "spent", age=100)),
    "sibling's hold was just undone": draining(pod(), marked(SIBLING, "undone")),
    "sibling is a stranger": draining(pod(), b.owned_by(SIBLING, "Job", "batch")),
    "budget has no room": draining(pod(), SIBLING, **FULL_BUDGET),
    "replacement has been starting for minutes": draining(released(age=599, timeout=600), STARTING),
    "replacement is within minReadySeconds": draining(
        released(), pod("new", "n2", since=4), of=workload(spec={"minReadySeconds": 40})
    ),
    "last second": draining(released(age=89)),
    "cool-down is over": draining(marked(pod(), "spent", age=690)),
    "its turn never came, and its budget blocks the drain": draining(SPENT, SIBLING, **FULL_BUDGET),
    "cooling down from a crash loop": draining(marked(pod(), "spent", cause="crash-loop")),
    "released for another cause": draining(released(cause="silent-node", age=500)),
    "released, record lost": draining(b.without_record(released())),
    "record is garbage": draining(pod(annotations={b.MARK: "{"})),
}


@pytest.mark.parametrize("snapshot", **table(HELD))
def test_held(snapshot):
    verdict, after = evict(snapshot)
    assert verdict.answer is EvictionAnswer.HELD
    record = b.stored(after)
    assert record["stage"] in ("held", "released")
    assert (record["cause"], record["hash"]) == ("eviction", "v1")
    assert NOW < record["deadline"] <= NOW + 600


SAFE = {
    "sibling serves elsewhere": draining(pod(), SIBLING),
    "budget has room": draining(pod(), SIBLING, neighbours=[budget(maxUnavailable=1)]),
    "another's budget has none": draining(pod(), SIBLING, neighbours=[budget(room=0, labels={"app": "db"})]),
    "replacement is ready": draining(released(), SIBLING),
    "replacement is ready, though late": draining(marked(pod(), "spent", age=100), SIBLING),
    "sibling's cool-down is over": draining(pod(), marked(SIBLING, "spent", age=690)),
    "sibling's hold was undone long ago": draining(pod(), marked(SIBLING, "undone", age=120)),
}


@pytest.mark.parametrize("snapshot", **table(SAFE))
def test_safe(snapshot):
    assert evict(snapshot)[0] == (EvictionAnswer.SAFE, None)


def test_of_two_evictions_at_once_the_second_cannot_count_on_the_first():
    first, stamped = evict(world(pod(), SIBLING))
    second, _ = evict(world(SIBLING, stamped))
    assert (first.answer, second.answer) == (EvictionAnswer.SAFE, EvictionAnswer.HELD)


def test_a_stamp_is_renewed_well_before_the_operator_clears_it():
    _, after = evict(world(marked(pod(), "stamped", age=11), SIBLING))
    assert b.stored(after)["since"] == NOW


SYNC_FAILED = {"type": "DisruptionAllowed", "reason": "SyncFailed", "message": "jobs.batch has no scale"}
EXEMPT = {
    "budget asks for more than there are": (
        draining(pod(), neighbours=[budget(minAvailable=2, room=0)]),
        "forbids every eviction",
    ),
    "not opted in": (draining(pod(), of=workload(enabled=False)), None),
    "pod opted out": (draining(pod(annotations=b.settings(enabled=False))), None),
    "surge is off": (draining(pod(), of=workload(surge=False)), None),
    "not ready": (draining(pod(ready=False)), None),
    "terminating": (draining(b.terminating(pod())), None),
    "node is silent": (world(pod(), n1=b.SILENT), None),
    "scaled to zero": (draining(pod(), of=workload(0)), None),
    "Deployment is being deleted": (draining(pod(), of=b.terminating(workload())), None),
    "exclusive, and nothing is at risk": (draining(pod(), SIBLING, of=workload(strategy=b.RECREATE)), None),
    "exclusive": (draining(pod(), of=workload(strategy=b.RECREATE)), "its strategy is Recreate"),
    "dry run": (draining(pod(), of=workload(dry_run=True)), "would be held"),
    "needs all of a spot notice": (
        world(pod(spec={"terminationGracePeriodSeconds": 120}), n1={"notice_seconds": 120}),
        "spot node",
    ),
    "do not disrupt": (draining(pod(annotations={"karpenter.sh/do-not-disrupt": "True"})), "its owner set"),
    "not safe to evict": (
        draining(pod(annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"})),
        "its owner set",
    ),
    "maxUnavailable 0": (draining(pod(), neighbours=[budget(maxUnavailable=0)]), "forbids every"),
    "maxUnavailable 0%": (draining(pod(), neighbours=[budget(maxUnavailable="0%")]), "forbids every"),
    "minAvailable 100%": (draining(pod(), neighbours=[budget(minAvailable="100%")]), "forbids every"),
    "pinned": (draining(pod(spec={"nodeSelector": {"kubernetes.io/hostname": "n1"}})), "pinned"),
    "a budget that cannot be computed": (
        draining(pod(), neighbours=[budget() | {"status": {"conditions": [SYNC_FAILED]}}]),
        "cannot compute budget pdb",
    ),
    "two budgets": (draining(pod(), neighbours=[budget("x"), budget("y")]), "more than one budget"),
}


@pytest.mark.parametrize(("snapshot", "reason"), **table(EXEMPT))
def test_left_to_kubernetes_without_a_write(snapshot, reason):
    verdict, after = evict(snapshot)
    assert verdict.answer is EvictionAnswer.EXEMPT
    assert after == snapshot.candidate_pods[0]
    assert reason in verdict.decision.message if reason else verdict.decision is None


def unschedulable(complaint, topology=None):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": complaint}
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": topology}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    spec = {"affinity": affinity} if topology else {}
    return pod("new", "", spec=spec, status={"phase": "Pending", "conditions": [condition]})


ANTI_AFFINITY = "1 node(s) didn't match pod anti-affinity rules"
BY_HOST = unschedulable(ANTI_AFFINITY, "kubernetes.io/hostname")
BY_ZONE = unschedulable(ANTI_AFFINITY, "topology.kubernetes.io/zone")
HOST_PORT = {"containers": [{"name": "app", "ports": [{"hostPort": 80}]}]}
WITH_PORT = released(pod(spec=HOST_PORT))
NO_PORTS = b.merged(unschedulable("1 node(s) didn't have free ports"), {"spec": HOST_PORT})
QUOTA = {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}]}
LET_GO = {
    "operator is dead": (draining(marked(pod(), "held", age=90)), "Check that the operator is running"),
    "replacement is late": (draining(released(age=90)), "not available within 90 s"),
    "replacement crashes": (draining(released(age=90, timeout=600), b.crashing("new", "n2")), "within 90 s"),
    "replacement starts for too long": (draining(released(age=600, timeout=600), STARTING), "within 600 s"),
    "replacement tolerates the cordon": (draining(released(), pod("new", since=2)), "put on the same node"),
    "own timeout": (draining(released(age=20, timeout=20), of=workload(surge_timeout_seconds=20)), "20 s"),
    "forged deadline": (draining(released(timeout=1e9)), "not available within 90 s"),
    "cooling down": (draining(SPENT), "not replaced in time"),
    "cooling down under a budget, with no drain": (
        world(SPENT, SIBLING, **FULL_BUDGET),
        "not replaced in time",
    ),
    "cooling down under a budget and a full quota": (
        draining(SPENT, SIBLING, **FULL_BUDGET | {"of": workload(2, status=QUOTA)}),
        "not replaced in time",
    ),
    "quota is full": (draining(released(), of=workload(status=QUOTA)), "exceeded quota"),
    "quota was full already": (draining(pod(), of=workload(status=QUOTA)), "exceeded quota"),
    "repels it from the zone": (draining(released(), BY_ZONE), "keeps its own replacement"),
    "repels it from a node that stays": (world(released(), BY_HOST), "keeps its own replacement"),
    "has its port on a node that stays": (world(WITH_PORT, NO_PORTS), "keeps its own replacement"),
}


@pytest.mark.parametrize(("snapshot", "reason"), **table(LET_GO))
def test_let_go_with_a_reason_and_not_held_again(snapshot, reason):
    verdict, after = evict(snapshot)
    assert (verdict.answer, verdict.decision.reason.warning) == (EvictionAnswer.LET_GO, True)
    assert reason in verdict.decision.message
    assert evict(draining(after), NOW + 15)[0].answer is EvictionAnswer.LET_GO


@pytest.mark.parametrize("pending", [BY_HOST, NO_PORTS, unschedulable("3 Insufficient cpu")])
def test_the_hold_lasts_where_only_a_new_node_would_help(pending):
    assert evict(draining(WITH_PORT, pending))[0].answer is EvictionAnswer.HELD


def test_retries_never_move_the_deadline():
    each, outcomes = pod(), []
    for seconds in range(0, 100, 5):
        verdict, each = evict(draining(each), NOW + seconds)
        outcomes.append(verdict.answer)
    assert outcomes == [EvictionAnswer.HELD] * 18 + [EvictionAnswer.LET_GO] * 2


AFTER_UNCORDON = {
    "evictor carries on": (world(marked(pod(), "undone", age=60)), EvictionAnswer.HELD, 30),
    "its retry comes just after the deadline": (
        world(marked(pod(), "undone", age=93)),
        EvictionAnswer.LET_GO,
        0,
    ),
    "a later eviction": (world(marked(pod(), "undone", age=120)), EvictionAnswer.HELD, 600),
    "a new drain": (draining(marked(pod(), "undone", age=60)), EvictionAnswer.HELD, 600),
}


@pytest.mark.parametrize(("snapshot", "outcome", "seconds_left"), **table(AFTER_UNCORDON))
def test_only_a_new_attempt_gets_a_new_deadline(snapshot, outcome, seconds_left):
    verdict, after = evict(snapshot)
    assert (verdict.answer, b.stored(after)["deadline"] - NOW) == (outcome, seconds_left)


@pytest.mark.parametrize(
    ("labels", "provider", "sleep", "grace", "held_for"),
    [
        ({"eks.amazonaws.com/capacityType": "SPOT"}, "", 10, 40, 85),
        ({"karpenter.sh/capacity-type": "spot"}, "aws:///a/i-1", 10, 70, 45),
        ({"karpenter.sh/capacity-type": "spot"}, "aws:///a/i-1", 60, 90, 35),
        ({"karpenter.sh/capacity-type": "spot"}, "azure:///vm", 10, 40, 10),
        ({"cloud.google.com/gke-spot": "true"}, "", 5, 10, 15),
        ({"kubernetes.azure.com/scalesetpriority": "spot"}, "", 10, 70, 0),
        ({"karpenter.sh/capacity-type": "on-demand"}, "aws:///a/i-1", 10, 40, 90),
    ],
)
def test_a_hold_on_a_spot_node_leaves_the_pod_time_to_stop(labels, provider, sleep, grace, held_for):
    notice = Node.of({"metadata": {"labels": labels}, "spec": {"providerID": provider}}).notice_seconds
    each, answers = pod(spec=b.sleeping(sleep) | {"terminationGracePeriodSeconds": grace}), []
    for seconds in range(100):
        verdict, each = evict(draining(each, n1=CORDONED | {"notice_seconds": notice}), NOW + seconds)
        answers.append(verdict.answer)
    assert answers.count(EvictionAnswer.HELD) == held_for


def test_a_spot_notice_sets_no_limit_where_the_budget_would_refuse_anyway():
    spot = {"n1": CORDONED | {"notice_seconds": 30}, "neighbours": [budget(minAvailable=1, room=0)]}
    assert evict(draining(released(age=60), STARTING, **spot))[0].answer is EvictionAnswer.HELD


LEAVING = released(pod("other"), draining=False)
TURNS = {
    "another pod is leaving the node": (world(pod()), LEAVING, "stamped"),
    "and this one was refused in an earlier pass": (
        world(marked(pod(), "stamped", age=13)),
        LEAVING,
        "stamped",
    ),
    "but this one is asked for again": (world(marked(pod(), "stamped", age=10)), LEAVING, "held"),
    "but the node is being drained": (draining(pod()), LEAVING, "held"),
    "but that began in an earlier pass": (world(pod()), released(pod("other"), age=30), "held"),
    "but that is forged": (world(pod()), released(pod("other"), age=-9999), "held"),
    "but for another cause": (world(pod()), released(pod("other"), cause="crash-loop"), "held"),
}


@pytest.mark.parametrize(("snapshot", "other", "stage"), **table(TURNS))
def test_outside_a_drain_one_refusal_starts_one_handover_on_a_node(snapshot, other, stage):
    verdict, after = evict(snapshot, beside=[other])
    assert (verdict.answer, b.stored(after)["stage"]) == (EvictionAnswer.HELD, stage)
