"""The operator's side of a handover: release, finish and undo."""

import pytest

from steadypod.rules.handover import machine
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import (
    CORDONED,
    HASH,
    MARK,
    NOW,
    marked,
    pod,
    released,
    revision,
    table,
    thing,
    workload,
    world,
)

HELD = marked(pod(), "held")
NEW = pod("new", "n2", since=1)
STARTING = pod("new", "n2", ready=False)
FOREIGN_OWNER = b.owner("Backup", "nightly", controller=False)


def draining(*pods, **more):
    return world(*pods, **{"n1": CORDONED} | more)


def stage_after(snapshot):
    (decision,) = b.decisions(snapshot)
    return (b.stored(b.result_of(decision)) or {}).get("stage")


BEFORE_RELEASE = {
    "held": (draining(HELD), "released"),
    "held on a node that was never cordoned": (world(marked(pod(), "held", draining=False)), "released"),
    "held past the deadline": (draining(marked(pod(), "held", age=90)), "spent"),
    "held, then uncordoned": (world(HELD), "undone"),
    "held, then made exclusive": (draining(HELD, of=workload(strategy=b.RECREATE)), "spent"),
    "held, then surge switched off": (draining(HELD, of=workload(surge=False)), "spent"),
    "held, then died": (draining(marked(b.dead(), "held")), None),
    "stamped long ago": (draining(marked(pod(), "stamped", age=30)), None),
    "stamped in the future": (draining(marked(pod(), "stamped", age=-3600)), None),
}


@pytest.mark.parametrize(("snapshot", "stage"), **table(BEFORE_RELEASE))
def test_the_next_stage(snapshot, stage):
    assert stage_after(snapshot) == stage


UNTOUCHED = {
    "cordoned only": pod(),
    "freshly stamped": marked(pod(), "stamped", age=29),
    "undone": marked(pod(), "undone"),
    "spent": marked(pod(), "spent"),
    "held and terminating": b.terminating(HELD),
    "another pod's record": b.merged(HELD, {"metadata": {"uid": "copy"}}),
}


@pytest.mark.parametrize("each", **table(UNTOUCHED))
def test_only_a_held_pod_is_handed_over(each):
    assert b.outline(draining(each)) == []


def test_release_and_undo_keep_what_others_wrote():
    original = pod(labels={"team": "x"}, annotations={"note": "y"})
    original["metadata"]["ownerReferences"].append(FOREIGN_OWNER)

    out = b.result_of(b.decisions(draining(marked(original, "held")))[0])
    assert out["metadata"]["labels"] == original["metadata"]["labels"] | {MARK: "released"}
    assert out["metadata"]["ownerReferences"] == [b.owner("Deployment", "web"), FOREIGN_OWNER]

    back = b.result_of(b.decisions(world(out, STARTING))[-1])
    assert b.without_record(back) == original


def queue(*ages):
    return [marked(pod(f"p{age}"), "held", age=age) for age in ages]


SURGE = {
    "oldest first": (1, queue(1, 3, 2), ["p3"]),
    "two": (2, queue(1, 3, 2), ["p3", "p2"]),
    "a percentage rounds up": ("30%", queue(1, 3, 2), ["p3", "p2"]),
    "a released pod takes room": (2, [released(), *queue(1, 2)], ["p2"]),
    "no room": (1, [released(), *queue(1)], []),
    "a terminating pod takes none": (1, [b.terminating(released()), *queue(1)], ["p1"]),
}


@pytest.mark.parametrize(("surge", "pods", "started"), **table(SURGE))
def test_at_most_max_surge_are_released(surge, pods, started):
    snapshot = draining(*pods, of=workload(4, strategy=b.max_surge(surge)))
    moves = [each for each in b.outline(snapshot) if not each.startswith("StoppingPodReturned")]
    assert moves == [f"HandoverStarted Patch {name}" for name in started]


@pytest.mark.parametrize("enabled", [True, False])
def test_a_released_pod_that_is_stopping_goes_back_where_a_recreate_rollout_sees_it(enabled):
    (decision,) = b.decisions(world(b.terminating(released()), NEW, of=workload(enabled=enabled)))
    assert b.without_record(b.result_of(decision)) == b.terminating(pod(annotations={}))


EVICT, DELETE = ["HandoverFinished Evict a"], ["HandoverFinished Delete a"]
BACK = ["HandoverUndone Patch a"]
SWAP = ["ReplacementRemoved Delete new", *BACK]
SILENCED = released(cause="silent-node")
RETIRED = [revision(replicas=0), revision("v2")]
QUOTA = {"conditions": [{"type": "ReplicaFailure", "status": "True"}]}
FINISH = {
    "replacement is ready": (draining(released(), NEW), EVICT),
    "replacement is ready, and the cause has passed": (world(released(), NEW), EVICT),
    "a newer revision is ready": (
        draining(released(), pod("new", "n2", hash_="v2"), revisions=[revision(replicas=0), revision("v2")]),
        EVICT,
    ),
    "no replacement yet": (draining(released()), []),
    "replacement is starting": (draining(released(), STARTING), []),
    "replacement is terminating": (draining(released(), b.terminating(NEW)), []),
    "replacement is being evicted": (draining(released(), marked(NEW, "stamped")), []),
    "replacement's node is not Ready": (draining(released(), NEW, n2=b.NOT_READY), []),
    "replacement's node is silent": (
        draining(released(), NEW, of=workload(fast_failover=False), n2={"silent": True}),
        [],
    ),
    "replacement's node is tainted": (draining(released(), NEW, n2={"replace_from": 0}), []),
    "a stranger has the same labels": (draining(released(), b.owned_by(NEW, "Job", "batch")), []),
    "within minReadySeconds": (draining(released(), NEW, of=workload(spec={"minReadySeconds": 2})), []),
    "after minReadySeconds": (draining(released(), NEW, of=workload(spec={"minReadySeconds": 1})), EVICT),
    "scaled up": (draining(released(), NEW, of=workload(2)), []),
    "scaled to zero": (draining(released(), of=workload(0)), DELETE),
    "now Recreate": (draining(released(), of=workload(strategy=b.RECREATE)), DELETE),
    "died": (draining(released(b.dead())), DELETE),
    "replacement's node is being drained": (draining(released(), NEW, n2=CORDONED), []),
    "a budget has refused for too long": (draining(released(age=120), NEW), SWAP),
    "overdue without capacity": (draining(released(age=9999), STARTING), SWAP),
    "its replacement is still starting": (draining(released(age=629, timeout=600), STARTING), []),
    "it never had a replacement": (draining(released(age=120, timeout=600)), BACK),
    "record lost": (draining(b.without_record(released()), NEW), SWAP),
    "record lost, without capacity": (draining(b.without_record(released())), BACK),
    "replaced, on a node that is only silent": (world(SILENCED, NEW, n1={"replace_from": 0}), []),
    "replaced, and its node is back": (world(SILENCED, NEW), SWAP),
    "not replaced, and its node is back": (world(SILENCED, STARTING), SWAP),
    "its node is back, but its kubelet has yet to confirm": (
        world(released(pod(since=11), cause="silent-node"), NEW),
        [],
    ),
    "its node is back, and it is starting again": (
        world(released(pod(ready=False, since=59), cause="silent-node"), NEW),
        [],
    ),
    "its node is back, and it stays unready": (
        world(released(pod(ready=False), cause="silent-node"), NEW),
        BACK,
    ),
    "never replaced on a dead node": (
        world(released(cause="silent-node", age=120), n1=b.NOT_READY),
        ["HandoverOverdue"],
    ),
    "uncordoned, though it is not ready": (world(released(pod(ready=False))), BACK),
    "a rollout has retired its revision": (
        world(SILENCED, pod("new", "n2", hash_="v2"), revisions=RETIRED, n1=b.NOT_READY),
        BACK,
    ),
    "retired, but the only one that serves": (draining(released(), revisions=RETIRED), ["HandoverOverdue"]),
    "retired, the only one, and in the rollout's way": (
        draining(released(), of=workload(status=QUOTA), revisions=RETIRED),
        BACK,
    ),
    "its ReplicaSet is gone": (
        world(SILENCED, pod("new", "n2", hash_="v2"), revisions=[revision("v2")]),
        ["HandoverUndone Delete a"],
    ),
    "it was a replacement itself": (
        world(released(pod(since=60), cause="silent-node"), pod("old", "n3")),
        ["ReplacementRemoved Delete a"],
    ),
    "the youngest pod makes room": (
        world(SILENCED, pod("old", "n3"), NEW, of=workload(2)),
        SWAP,
    ),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(FINISH))
def test_how_a_release_ends(snapshot, expected):
    assert b.outline(snapshot) == expected


@pytest.mark.parametrize(("age", "seconds"), [(5, 1), (9999, 10)])
def test_a_released_pod_is_never_forgotten(age, seconds):
    assert reconcile(draining(released(age=age)), NOW).poll_in == seconds


UNDO = {
    "uncordoned": (released(), "undone"),
    "uncordoned after the deadline": (released(age=90), "spent"),
    "evictor without a cordon gave up": (released(draining=False, age=120), "spent"),
    "silent node is back": (released(cause="silent-node"), None),
    "crash loop is over": (released(pod(since=60), cause="crash-loop"), "spent"),
}


@pytest.mark.parametrize(("each", "stage"), **table(UNDO))
def test_a_pod_goes_back_when_the_cause_has_passed(each, stage):
    snapshot = world(each)
    assert b.outline(snapshot) == BACK
    assert stage_after(snapshot) == stage


NO_UNDO = {
    "still cordoned": draining(released()),
    "Cluster Autoscaler has given up for now": world(released(outlasts_drain=True), STARTING),
    "evictor without a cordon may yet retry": world(released(draining=False, age=119)),
    "node is not Ready": world(released(), n1=b.NOT_READY),
    "node is still tainted": world(released(cause="silent-node"), n1={"replace_from": 0}),
    "ReplicaSet might keep a pod on a silent node instead": world(
        released(), NEW, of=workload(fast_failover=False), n2={"silent": True}
    ),
    "between two crashes": world(released(pod(since=59), cause="crash-loop")),
}


@pytest.mark.parametrize("snapshot", **table(NO_UNDO))
def test_a_pod_stays_released(snapshot):
    assert b.outline(snapshot) == []


def test_each_pod_that_goes_back_displaces_one_replacement():
    pods = SILENCED, released(pod("b"), cause="silent-node"), NEW, pod("starting", "n3", ready=False)
    assert b.outline(world(*pods, of=workload(2))) == [
        "ReplacementRemoved Delete starting",  # Left to the ReplicaSet, it might be ready by then, and stay.
        *BACK,
        SWAP[0],
        "HandoverUndone Patch b",
    ]


def beside(neighbour):
    return world(pod(), neighbours=[neighbour])


OBSTACLES = {
    "Recreate": (world(pod(), of=workload(strategy=b.RECREATE)), "strategy is Recreate"),
    "no surge": (world(pod(), of=workload(strategy=b.max_surge(0))), "never runs an extra pod"),
    "StatefulSet": (world(pod(), of=workload(kind="StatefulSet")), "belongs to a StatefulSet"),
    "bare ReplicaSet": (
        world(b.owned_by(pod(), "ReplicaSet"), of=workload(kind="ReplicaSet")),
        "no other owner",
    ),
    "single-writer claim": (world(pod(spec=b.claim("data"))), '"data" is not known to take several writers'),
    "hostPath": (world(pod(spec={"volumes": [{"name": "v", "hostPath": {"path": "/"}}]})), "hostPath"),
}


@pytest.mark.parametrize(("snapshot", "reason"), **table(OBSTACLES))
def test_an_obstacle_is_named(snapshot, reason):
    assert reason in str(obstacle(snapshot, snapshot.pods[0]))


NO_OBSTACLES = {
    "shared claim": world(pod(spec=b.claim("data")), shared_claims=["data"]),
    "a Service selects its revision": beside(thing("Service", "s", selector={HASH: "v1"})),
    "a budget selects its revision": beside(b.budget(labels={HASH: "v1"})),
    "adopted ReplicaSet": world(pod(), revisions=[revision(selector={"matchLabels": {"app": "web"}})]),
    "Rollout": world(pod(), of=workload(kind="Rollout")),
    "DeploymentConfig": world(pod(), of=workload(kind="DeploymentConfig")),
}


@pytest.mark.parametrize("snapshot", **table(NO_OBSTACLES))
def test_no_obstacle(snapshot):
    assert obstacle(snapshot, snapshot.pods[0]) is None


PLAIN_OWNER = b.owner("Deployment", "web", controller=False)
ABANDONED = {
    "released, so it must still go with its Deployment": (released(), [PLAIN_OWNER]),
    "released, record lost": (b.without_record(released()), [PLAIN_OWNER]),
    "released by 0.1.0": (released(unlabelled=True), [PLAIN_OWNER]),
    "released by 0.1.0, record lost": (b.without_record(released(unlabelled=True)), [PLAIN_OWNER]),
    "orphaned": (b.merged(released(), {"metadata": {"ownerReferences": []}}), []),
    "held": (HELD, pod()["metadata"]["ownerReferences"]),
}


@pytest.mark.parametrize(("each", "owners"), **table(ABANDONED))
def test_an_abandoned_pod_loses_its_marks_and_can_be_adopted(each, owners):
    assert b.result_of(machine.abandon(each)) == pod(ownerReferences=owners, annotations={})


def test_a_pod_that_was_abandoned_and_adopted_is_released_with_one_owner():
    adopted = pod(ownerReferences=[PLAIN_OWNER, b.owner("ReplicaSet", "web-v1")])
    (decision,) = b.decisions(draining(marked(adopted, "held")))
    assert b.result_of(decision)["metadata"]["ownerReferences"] == [b.owner("Deployment", "web")]


STRAYS = {
    "released": (released(), workload(), False),
    "held": (marked(pod(), "held"), workload(), False),
    "held, and never moved on": (marked(pod(), "held", age=200), workload(), True),
    "relabelled": (b.merged(released(), {"metadata": {"labels": {"app": "debug"}}}), workload(), True),
    "orphaned": (b.merged(released(), {"metadata": {"ownerReferences": None}}), workload(), True),
    "its Deployment was made anew": (released(), b.merged(workload(), {"metadata": {"uid": "new"}}), True),
    "released, and left to the garbage collector": (released(), None, False),
    "held, and its Deployment is gone": (marked(pod(), "held"), None, True),
}


@pytest.mark.parametrize(("each", "deployment", "expected"), **table(STRAYS))
def test_a_marked_pod_that_no_deployment_will_move_on_is_a_stray(each, deployment, expected):
    assert machine.is_stray(each, deployment, b.NOW) is expected


def test_a_pod_that_0_1_0_released_is_carried_to_either_end():
    old = released(unlabelled=True)
    assert b.outline(draining(old, NEW)) == EVICT
    _, back = b.decisions(world(old, STARTING))
    assert b.without_record(b.result_of(back)) == pod(annotations={})


BOTH = [revision(), revision("v2")]
OTHER_REVISION = pod("other", "n2", hash_="v2")
TIED = {
    "a Service selects its revision": {"neighbours": [b.service(labels={HASH: "v1"})]},
    "it belongs to a Rollout": {"of": workload(kind="Rollout")},
}


@pytest.mark.parametrize("tie", **table(TIED))
def test_only_a_pod_of_its_own_revision_replaces_one_that_is_routed_to_by_revision(tie):
    old = released(kind=tie.get("of", workload())["kind"])
    assert b.outline(draining(old, OTHER_REVISION, revisions=BOTH, **tie)) == []
    assert b.outline(draining(old, OTHER_REVISION, NEW, revisions=BOTH, **tie)) == EVICT
    assert b.outline(draining(released(), OTHER_REVISION, revisions=BOTH)) == EVICT


@pytest.mark.parametrize(
    ("kind", "spec", "expected_pods", "healthy", "ending"),
    [
        ("Rollout", {"maxUnavailable": 1}, 4, 3, DELETE),
        ("DeploymentConfig", {"minAvailable": "60%"}, 4, 3, DELETE),
        ("Rollout", {"maxUnavailable": 1}, 7, 4, EVICT),  # It is shared, and the other workload is short.
        ("Rollout", {"minAvailable": 2}, 3, 2, EVICT),
        ("Rollout", {"maxUnavailable": 0}, 4, 3, EVICT),
        ("Deployment", {"maxUnavailable": 1}, 4, 3, EVICT),
    ],
)
def test_a_full_budget_is_passed_only_where_the_release_was_counted_twice(
    kind, spec, expected_pods, healthy, ending
):
    full = b.merged(
        b.budget(room=0, **spec), {"status": {"expectedPods": expected_pods, "currentHealthy": healthy}}
    )
    snapshot = draining(
        released(kind=kind), NEW, pod("c", "n3"), of=workload(2, kind=kind), neighbours=[full]
    )
    assert b.outline(snapshot) == ending


def test_a_miscounted_budget_does_not_wedge_pods_that_wait_their_turns():
    full = b.merged(b.budget(room=0, maxUnavailable=1), {"status": {"expectedPods": 4, "currentHealthy": 3}})
    queue = released(kind="Rollout"), marked(pod("c"), "held", kind="Rollout")
    options = {"of": workload(2, kind="Rollout"), "neighbours": [full]}
    assert b.outline(draining(*queue, NEW, **options)) == DELETE
    assert b.outline(draining(*queue, STARTING, **options)) == []
