"""A rollout whose new pods are refused while old ones stop."""

import pytest

from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import NOW, table, world

KEY = "steadypod.dev/waits-for"
OLD = b.merged(b.pod(), {"metadata": {"deletionTimestamp": b.ago(1)}})


def new(noted=None, refused="True"):
    status = {"conditions": [{"type": "ReplicaFailure", "status": refused}]}
    metadata = {"name": "new", "uid": "new", "annotations": {KEY: noted}}
    return b.merged(b.revision(), {"metadata": metadata, "status": status})


CASES = {
    "an old pod stops": ([OLD], new(), ["1"]),
    "it is still stopping": ([OLD], new("1"), []),
    "it has gone": ([], new("1"), [None]),
    "the quota is full for another reason": ([], new(), []),
    "nothing is refused": ([OLD], new(refused="False"), []),
    "the note outlasts the refusal": ([], new("1", refused="False"), [None]),
}


@pytest.mark.parametrize(("pods", "revision", "notes"), **table(CASES))
def test_the_replica_set_is_touched_once_for_each_change(pods, revision, notes):
    plan = reconcile(world(*pods, revisions=[b.revision(), revision]), NOW)
    touches = [each for each in plan.decisions if each.reason == "CreationRetried"]
    assert [each.writes[0].changes["metadata"]["annotations"][KEY] for each in touches] == notes
