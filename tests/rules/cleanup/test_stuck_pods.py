"""A pod that is Terminating on a dead node is force-deleted only with proof or consent."""

import pytest

from steadypod.model.decisions import Delete
from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import NOT_READY, NOW, RECREATE, pod, table, terminating, workload, world

OFF = {"ready": False, "powered_off": True}
STUCK = terminating(pod())
FORCED = ["PodForceDeleted Delete a"]


def rollout(stuck=STUCK, n1=NOT_READY, **settings):
    return world(stuck, of=workload(strategy=RECREATE, **settings), revisions=[b.revision(replicas=0)], n1=n1)


CASES = {
    "blocks a Recreate rollout": (rollout(), ["PodStuck"]),
    "blocks a StatefulSet": (
        world(b.owned_by(STUCK, "StatefulSet"), of=workload(kind="StatefulSet"), n1=NOT_READY),
        ["PodStuck"],
    ),
    "holds a volume": (world(terminating(pod(spec=b.claim("data"))), n1=NOT_READY), ["PodStuck"]),
    "holds a shared volume": (
        world(terminating(pod(spec=b.claim("data"))), shared_claims=["data"], n1=NOT_READY),
        [],
    ),
    "blocks nothing": (world(STUCK, n1=NOT_READY), []),
    "is dead, so no rollout waits for it": (rollout(terminating(b.dead())), ["RolloutWoken Patch web-v1"]),
    "is released, so no rollout waits for it yet": (
        rollout(terminating(b.released())),
        ["StoppingPodReturned Patch a"],
    ),
    "machine is off": (rollout(n1=OFF), FORCED),
    "owner consents": (rollout(force_delete=True), FORCED),
    "consent, within the grace period": (rollout(terminating(pod(), overdue=-1), force_delete=True), []),
    "consent, but the node is Ready": (rollout(n1={}, force_delete=True), []),
    "consent, but the node is only silent": (rollout(n1=b.SILENT, force_delete=True), []),
    "consent, but the node is unknown": (rollout(terminating(pod(node="n9")), force_delete=True), []),
    "consent, but nobody deleted the pod": (rollout(pod(), force_delete=True), []),
    "shutdown taint on a Ready node": (rollout(n1={"powered_off": True}), []),
    "pod opted out": (rollout(terminating(pod(annotations=b.settings(enabled=False))), n1=OFF), []),
    "only a finalizer is left": (
        rollout(terminating(pod(finalizers=["example.com/keep"]), grace=0), n1=OFF),
        ["PodStuck"],
    ),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_a_terminating_pod(snapshot, expected):
    assert b.outline(snapshot) == expected


def test_the_deletion_is_forced():
    assert b.decisions(rollout(n1=OFF))[0].writes == (Delete(STUCK, force=True),)


def test_the_warning_gives_the_command():
    (decision,) = b.decisions(rollout())
    assert decision.reason.warning
    assert decision.message.endswith("kubectl delete pod a -n shop --force --grace-period=0")


@pytest.mark.parametrize(("snapshot", "seconds"), [(rollout(), 10), (world(STUCK, n1=NOT_READY), None)])
def test_it_keeps_looking_only_while_the_pod_blocks_something(snapshot, seconds):
    assert reconcile(snapshot, NOW).again_in == seconds


def test_it_looks_again_when_the_grace_period_ends():
    assert reconcile(rollout(terminating(pod(), overdue=-3)), NOW).again_in == 3
