"""Running pods get what can be changed in place, and the rest is reported."""

from dataclasses import replace

import pytest

from steadypod.rules.coverage.running_pods import missing_protections
from tests.rules import builders as b
from tests.rules.builders import pod, table, workload, world

OWN = {"key": "dedicated", "operator": "Exists"}
GKE = {"readinessGates": [{"conditionType": "cloud.google.com/load-balancer-neg-ready"}]}
SHORTENED = ["TolerationsSet Patch a"]


def tolerations(seconds=300):
    keys = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    common = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}
    return {"tolerations": [OWN, *({"key": key} | common for key in keys)]}


STOCK = pod(spec=tolerations())
CASES = {
    "replaceable": (world(STOCK), SHORTENED),
    "not yet scheduled": (world(pod(node="", spec=tolerations())), SHORTENED),
    "exclusive": (world(STOCK, of=workload(strategy=b.RECREATE)), []),
    "exclusive, but asked for": (
        world(STOCK, of=workload(strategy=b.RECREATE, failover_seconds=45)),
        SHORTENED,
    ),
    "lone replica in an opted-in namespace": (
        world(
            STOCK,
            of=b.merged(workload(), {"metadata": {"annotations": {"steadypod.dev/enabled": None}}}),
            namespace=b.settings(enabled=True),
        ),
        [],
    ),
    "the user's own value": (world(pod(spec=tolerations(120))), []),
    "the template's own 300 s": (world(STOCK, of=workload(spec={"template": {"spec": tolerations()}})), []),
    "countdown has begun": (world(STOCK, n1=b.NOT_READY), []),
    "terminating": (world(b.terminating(STOCK)), []),
    "lacks the sleep, for which a guarded stop stands in": (world(pod(), of=workload(drain_seconds=10)), []),
    "lacks the sleep behind GKE's balancer": (
        world(pod(spec=GKE), of=workload(drain_seconds=10)),
        ["PodsUnprotected"],
    ),
    "has too short a sleep": (
        world(pod(spec=b.sleeping(3)), of=workload(drain_seconds=10)),
        ["PodGuarded Patch a"],
    ),
    "cannot get the drain": (
        world(pod(spec={"terminationGracePeriodSeconds": 0}), of=workload(drain_seconds=10)),
        ["ProtectionSkipped"],
    ),
    "would get the drain": (world(pod(), of=workload(drain_seconds=10, dry_run=True)), ["DryRun"]),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_a_running_pod(snapshot, expected):
    assert b.outline(snapshot) == expected


def test_only_the_two_defaults_change_and_only_once():
    (decision,) = b.decisions(world(STOCK))
    assert b.result_of(decision)["spec"] == pod(spec=tolerations(30))["spec"]
    assert b.outline(world(b.result_of(decision))) == []


@pytest.mark.parametrize(
    ("change", "seconds"), [({"strategy": b.RECREATE}, 300), ({"failover_seconds": 600}, 600)]
)
def test_tolerations_that_we_set_follow_the_workload(change, seconds):
    shortened = b.result_of(*b.decisions(world(STOCK)))
    followed = b.result_of(*b.decisions(world(shortened, of=workload(**change))))
    assert followed["spec"] == pod(spec=tolerations(seconds))["spec"]
    assert b.outline(world(followed, of=workload(**change))) == []
    assert b.outline(world(pod(spec=tolerations(30)), of=workload(**change))) == [], "the user's own 30 s"


def test_the_report_names_the_pods_and_the_cure():
    snapshot = world(*(pod(name, spec=GKE) for name in "abcde"), of=workload(5, drain_seconds=10))
    (decision,) = b.decisions(snapshot)
    assert decision.summary == "Protections (drain) are missing from a, b, c and 2 more"
    assert decision.message.endswith("To protect them, run: kubectl rollout restart deployment/web -n shop")
    assert "GKE's load balancer keeps sending" in decision.message
    assert list(missing_protections(snapshot)) == list("abcde")


def test_opting_out_gives_the_tolerations_back_but_a_pause_changes_no_pod():
    shortened = b.result_of(*b.decisions(world(STOCK)))
    by_itself = b.merged(shortened, {"metadata": {"annotations": b.settings(enabled=False)}})
    opted_out = world(shortened, of=workload(enabled=False))
    for snapshot in (opted_out, world(by_itself)):
        assert b.result_of(*b.decisions(snapshot))["spec"] == STOCK["spec"]
    assert b.outline(replace(opted_out, paused=True)) == []
    assert b.outline(world(pod(spec=tolerations(30)), of=workload(enabled=False))) == [], (
        "the user's own 30 s"
    )


@pytest.mark.parametrize("stale", [{}, b.settings(enabled=False), b.settings(enabled=True, surge=False)])
@pytest.mark.parametrize("now", [b.settings(enabled=True), {}])
def test_old_replica_sets_get_the_settings_that_rollout_undo_would_bring_back(now, stale):
    old = b.merged(b.revision("v0", 0), {"metadata": {"annotations": stale | {"other": "kept"}}})
    of = b.merged(workload(), {"metadata": {"annotations": None}})
    snapshot = replace(world(of=b.merged(of, {"metadata": {"annotations": now}})), candidate_revisions=[old])
    copied = [b.result_of(each) for each in b.decisions(snapshot)] or [old]
    assert [each["metadata"]["annotations"] for each in copied] == [now | {"other": "kept"}]
    assert b.outline(replace(snapshot, candidate_revisions=copied)) == []
