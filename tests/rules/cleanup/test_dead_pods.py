"""Dead pods go at once where they stall a Recreate rollout, and otherwise when they have had their time."""

import pytest

from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import NOW, RECREATE, dead, pod, revision, table, workload, world

FINALIZERS = ["example.com/keep"]


def waiting(*pods, of=None, revisions=None, **nodes):
    """A Recreate rollout that has scaled its old revision down."""
    return world(
        *pods, of=of or workload(strategy=RECREATE), revisions=revisions or [revision(replicas=0)], **nodes
    )


def deleted(snapshot):
    made = [each for each in b.decisions(snapshot) if each.reason == "DeadPodDeleted"]
    return sorted(write.obj["metadata"]["name"] for each in made for write in each.writes)


DEPLOYER = {"openshift.io/deployer-pod-for.name": "web-1"}
CASES = {
    "failed pod before a rollout": (waiting(dead()), ["a"]),
    "succeeded pod before a rollout": (waiting(dead(phase="Succeeded")), ["a"]),
    "while the old pod still stops": (waiting(dead(), b.terminating(pod("b"))), ["a"]),
    "of a DeploymentConfig, but not its deployer": (
        waiting(
            dead(),
            dead("deployer", labels=DEPLOYER),
            of=workload(kind="DeploymentConfig", strategy=RECREATE),
            revisions=[revision(replicas=0, kind="ReplicationController")],
        ),
        ["a"],
    ),
    "no rollout waits": (world(dead(), of=workload(strategy=RECREATE)), []),
    "rollout is paused": (waiting(dead(), of=workload(strategy=RECREATE, spec={"paused": True})), []),
    "scaled to zero": (waiting(dead(), of=workload(0, strategy=RECREATE)), []),
    "beyond the newest three": (
        world(*(dead(f"p{age}", since=age) for age in (5, 1, 4, 2, 3))),
        ["p4", "p5"],
    ),
    "after an hour": (world(dead("old", since=3600), dead("new", since=3599)), ["old"]),
    "after keep-failed-seconds": (world(dead(since=60), of=workload(keep_failed_seconds="1m")), ["a"]),
    "live pod": (waiting(pod(ready=False)), []),
    "already being deleted": (waiting(b.terminating(dead())), []),
    "pod of a Job with the same labels": (waiting(b.owned_by(dead(), "Job", "batch")), []),
    "bare pod with the same labels": (waiting(dead(ownerReferences=[])), []),
    "pod of another's ReplicaSet": (
        waiting(dead(), revisions=[b.owned_by(revision(replicas=0), "Deployment", "other")]),
        [],
    ),
    "pod that runs to completion": (waiting(dead(spec={"restartPolicy": "Never"})), []),
    "pod that opted out": (waiting(dead(annotations=b.settings(enabled=False))), []),
    "workload that opted out": (waiting(dead(), of=workload(strategy=RECREATE, enabled=False)), []),
    "StatefulSet removes its own": (
        world(b.owned_by(dead(since=9999), "StatefulSet"), of=workload(kind="StatefulSet")),
        [],
    ),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_which_pods_are_deleted(snapshot, expected):
    assert deleted(snapshot) == expected


def test_it_looks_again_when_a_kept_pod_expires():
    assert reconcile(world(dead(since=600)), NOW).again_in == 3000


def test_the_cause_of_death_is_announced_before_the_deletion():
    containers = [
        {"name": "proxy", "state": {"terminated": {"exitCode": 0, "reason": "Completed"}}},
        {"name": "app", "state": {"terminated": {"exitCode": 137, "reason": "Error"}}},
    ]
    status = {"reason": "Evicted", "message": "Out of disk. ", "containerStatuses": containers}
    (decision,) = b.decisions(waiting(dead(status=status)))
    assert decision.announce_first
    assert decision.subject.key == ("Deployment", "shop", "web")
    assert decision.message == (
        'Deleting dead pods to free the Recreate rollout (a): Evicted on node n1; "Out of disk."; '
        "container app exited with code 137 (Error); container proxy exited with code 0 (Completed)."
    )


def test_every_one_of_many_pods_is_named_and_the_rollout_is_woken_first():
    woken, *deletions = b.decisions(waiting(*(dead(f"p{index}") for index in range(60))))
    assert woken.reason == "RolloutWoken"
    assert [len(each.writes) for each in deletions] == [25, 25, 10]
    assert all(write.obj["metadata"]["name"] in each.message for each in deletions for write in each.writes)


def woken(text):
    return [b.merged(revision(replicas=0), {"metadata": {"annotations": {"steadypod.dev/woken": text}}})]


KEPT = dead(finalizers=FINALIZERS)
WAKING = {
    "a deletion will wake it": (waiting(dead()), False),
    "finalizer keeps a dead pod": (waiting(KEPT), True),
    "dead pod opted out": (waiting(dead(annotations=b.settings(enabled=False))), True),
    "dead pod awaits a dead kubelet": (waiting(b.terminating(dead()), n1=b.NOT_READY), True),
    "dead pod awaits a live kubelet": (waiting(b.terminating(dead())), False),
    "old pod still stops": (waiting(KEPT, b.terminating(pod("b"))), False),
    "only a released pod still stops": (waiting(KEPT, b.terminating(b.released(pod("b")))), True),
    "just woken": (waiting(KEPT, revisions=woken(b.ago(1))), False),
    "woken a while ago": (waiting(KEPT, revisions=woken(b.ago(5))), True),
    "unreadable mark": (waiting(KEPT, revisions=woken("soon")), True),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(WAKING))
def test_when_the_deployment_controller_is_woken(snapshot, expected):
    assert ("RolloutWoken Patch web-v1" in b.outline(snapshot)) == expected
