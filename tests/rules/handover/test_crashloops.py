"""A pod is moved only when it crashes alone."""

import pytest

from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import NOW, crashing, marked, pod, released, table, workload, world

STEADY = pod("b", "n2")
RESTARTED = {"containerStatuses": [{"name": "app", "restartCount": 2}]}
MOVED, REFUSED = ["HandoverStarted Patch a"], ["CrashLoopNotMoved"]


def moving(*pods, replicas=2, strategy=None, **more):
    return world(*pods, of=workload(replicas, move_crashloops=True, strategy=strategy), **more)


def attempt(each, stage, age):
    return marked(each, stage, cause="crash-loop", age=age, timeout=600)


CASES = {
    "crashes alone": (moving(crashing(), STEADY), MOVED),
    "not asked for": (world(crashing(), STEADY, of=workload(2)), []),
    "only two restarts": (moving(crashing(restarts=2), STEADY), []),
    "merely not ready": (moving(pod(ready=False), STEADY), []),
    "its node is the fault": (moving(crashing(), STEADY, n1=b.NOT_READY), []),
    "exclusive": (moving(crashing(), STEADY, strategy=b.RECREATE), REFUSED),
    "only replica": (moving(crashing(), replicas=1), REFUSED),
    "whole revision crashes": (moving(crashing(), crashing("b")), REFUSED * 2),
    "only the old revision runs": (
        moving(crashing(), pod("b", hash_="v0"), revisions=[b.revision(), b.revision("v0")]),
        REFUSED,
    ),
    "sibling is between crashes": (moving(crashing(), pod("b", since=599, status=RESTARTED)), REFUSED),
    "sibling crashed long ago": (moving(crashing(), pod("b", since=600, status=RESTARTED)), MOVED),
    "sibling has only just started": (moving(crashing(), pod("b", since=19)), REFUSED),
    "one at a time": (moving(crashing(), crashing("c"), STEADY, pod("d"), replicas=4), MOVED),
    "replacement crashes too": (moving(attempt(crashing(), "released", 60), crashing("new"), STEADY), []),
    "replacement never helped": (
        moving(attempt(crashing(), "released", 630), crashing("new"), STEADY),
        ["HandoverFinished Delete a"],
    ),
    "replacement is ready": (
        moving(released(crashing(), cause="crash-loop"), pod("new"), STEADY),
        ["HandoverFinished Evict a"],
    ),
    "cooling down": (moving(attempt(crashing(), "spent", 1199), STEADY), []),
    "cooled down": (moving(attempt(crashing(), "spent", 1200), STEADY), MOVED),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_a_crashing_pod(snapshot, expected):
    assert b.outline(snapshot) == expected


def test_the_last_exit_is_recorded():
    (decision,) = b.decisions(moving(crashing(), STEADY))
    assert "on node n1: container app exited with code 137 (OOMKilled)" in decision.message
    assert b.stored(b.result_of(decision))["cause"] == "crash-loop"


def test_restarts_are_polled_for_only_while_a_pod_is_not_ready():
    assert reconcile(moving(pod(ready=False), STEADY), NOW).again_in == 5
    assert reconcile(moving(pod(), STEADY), NOW).again_in is None
