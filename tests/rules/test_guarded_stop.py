"""Which deletions are delayed, for how long, and how each delay ends."""

import json
from dataclasses import replace

import pytest

from steadypod.model.stops import stop_of
from steadypod.rules.guarded_stop import progress, requests, start
from tests.rules import builders as b
from tests.rules.builders import NOW, pod, table

OTHER = pod("b", "n2")
KUBE_SYSTEM = "system:serviceaccount:kube-system:"


def world(doomed=None, *others, replicas=2, neighbours=None, nodes=None, **options):
    of = b.workload(replicas, **{"drain_seconds": None} | options)
    of["metadata"]["annotations"] = {k: v for k, v in of["metadata"]["annotations"].items() if v != "None"}
    pods = [doomed or pod(), *(others or [OTHER])]
    if of["kind"] != "Deployment":
        pods = [b.owned_by(each, of["kind"]) for each in pods]
    return b.world(
        *pods, of=of, neighbours=[b.service()] if neighbours is None else neighbours, **nodes or {}
    )


def begin(snapshot, *, evicted=False, awaited=False):
    return start.begin(snapshot, snapshot.pods[0], NOW, evicted=evicted, awaited=awaited)


def delayed(snapshot, **options):
    write = begin(snapshot, **options).writes[-1]
    return b.merged(write.obj, write.changes)


def hooked(*command):
    hook = {"preStop": {"exec": {"command": list(command)}}}
    return pod(spec={"containers": [{"name": "app", "lifecycle": hook}]})


def gated(gate):
    return pod(spec={"readinessGates": [{"conditionType": gate}]})


DELAYS = {
    "no sleep": (world(), 10),
    "too short a sleep": (world(pod(spec=b.sleeping(3))), 7),
    "the sleep": (world(pod(spec=b.sleeping(10))), 0),
    "a sleep that the grace period cuts short": (
        world(pod(spec=b.sleeping(10) | {"terminationGracePeriodSeconds": 4})),
        6,
    ),
    "a hook that does not wait": (world(hooked("nginx", "-s", "quit")), 10),
    "a hook that starts with a sleep": (world(hooked("sh", "-c", "sleep 25 && nginx -s quit")), 0),
    "a hook that sleeps too late": (world(hooked("sh", "-c", "nginx -s quit; sleep 25")), 10),
    "AWS's balancer": (world(gated("target-health.elbv2.k8s.aws/web")), 60),
    "GKE's balancer": (world(gated("cloud.google.com/load-balancer-neg-ready")), 0),
    "a StatefulSet": (world(kind="StatefulSet"), 10),
    "a StatefulSet scaled down to one": (world(kind="StatefulSet", replicas=1), 10),
    "a Deployment that never surges, scaled down to one": (world(replicas=1, strategy=b.max_surge(0)), 10),
    "a lone replica in its rollout": (world(pod(), pod("b", hash_="v2"), replicas=1), 10),
    "the same on a single-writer claim": (
        world(pod(spec=b.claim("data")), pod("b", hash_="v2"), replicas=1),
        0,
    ),
    "not opted in": (world(enabled=False), 0),
    "the pod has opted out": (world(pod(annotations=b.settings(enabled=False))), 0),
    "no delay wanted": (world(drain_seconds=0), 0),
    "Recreate": (world(strategy=b.RECREATE, drain_seconds=10), 0),
    "not ready": (world(pod(ready=False)), 0),
    "on a failed node": (world(nodes={"n1": b.NOT_READY}), 0),
    "the last ready endpoint": (world(pod(), pod("b", ready=False)), 0),
    "the last of one of its Services": (
        world(
            pod(labels={"role": "primary"}), neighbours=[b.service(), b.service("db", {"role": "primary"})]
        ),
        0,
    ),
    "the last on its node, for local traffic": (
        world(neighbours=[b.service(internalTrafficPolicy="Local")]),
        0,
    ),
    "in no Service": (world(neighbours=[]), 0),
    "scaled to zero": (world(replicas=0), 0),
    "its workload is being deleted": (replace(world(), obj=b.terminating(world().obj)), 0),
    "the other is stopping already": (world(pod(), delayed(world(OTHER, pod()))), 0),
}


@pytest.mark.parametrize(("snapshot", "seconds"), **table(DELAYS))
def test_how_long_a_deletion_is_delayed(snapshot, seconds):
    assert (begin(snapshot) and stop_of(delayed(snapshot)).seconds_left(NOW)) == (seconds or None)


def test_one_write_marks_the_pod_and_takes_it_out_of_service_with_its_labels_kept():
    before = b.merged(
        pod(), {"status": {"conditions": [{"type": each, "status": "True"} for each in start.CONDITIONS]}}
    )
    after = delayed(world(before))
    assert len(begin(world(before)).writes) == 1
    assert [each["status"] for each in after["status"]["conditions"]] == ["False", "False"]
    assert before["metadata"]["labels"].items() < after["metadata"]["labels"].items()


@pytest.mark.parametrize(("node", "is_delayed"), [("n1", False), ("n2", True)])
def test_an_eviction_counts_on_no_pod_that_is_being_drained_too(node, is_delayed):
    snapshot = world(None, pod("b", node), kind="StatefulSet", nodes={"n1": b.CORDONED})
    assert bool(begin(snapshot, evicted=True)) is is_delayed
    assert begin(snapshot), "a cordon does not make a rollout remove the other pod"


def test_an_eviction_takes_its_budgets_room_or_is_left_to_be_refused():
    def under(*budgets):
        return begin(world(neighbours=[b.service(), *budgets]), evicted=True)

    claim, _ = under(b.budget(room=1)).writes
    assert claim.changes["status"]["disruptionsAllowed"] == 0
    assert under(b.budget(room=0)) is None
    assert under(b.budget("one"), b.budget("two")) is None


REQUESTS = {
    "a person": ({}, {}, True),
    "a ReplicaSet": ({"userInfo": {"username": KUBE_SYSTEM + "replicaset-controller"}}, {}, True),
    "a longer grace period": ({}, {"gracePeriodSeconds": 60}, True),
    "a shorter grace period": ({}, {"gracePeriodSeconds": 1}, False),
    "forced": ({}, {"gracePeriodSeconds": 0}, False),
    "a dry run": ({"dryRun": True}, {}, False),
    "a whole collection": ({"name": ""}, {}, False),
    "preemption": ({"userInfo": {"username": "system:kube-scheduler"}}, {}, False),
    "its kubelet": ({"userInfo": {"username": "system:node:n1"}}, {}, False),
    "its namespace's deletion": ({"userInfo": {"username": KUBE_SYSTEM + "namespace-controller"}}, {}, False),
    "its owner's deletion": (
        {"userInfo": {"username": KUBE_SYSTEM + "generic-garbage-collector"}},
        {},
        False,
    ),
    "only if unchanged": ({}, {"preconditions": {"resourceVersion": "1"}}, False),
}


@pytest.mark.parametrize(("review", "options", "expected"), **table(REQUESTS))
def test_which_requests_may_be_delayed(review, options, expected):
    doomed = pod(spec={"terminationGracePeriodSeconds": 30})
    assert requests.may_be_delayed({"name": "a"} | review, doomed, options) is expected


def scaled_down(kind="ReplicaSet", replicas=0, observed=1, **metadata):
    spec, status = {"replicas": replicas}, {"observedGeneration": observed}
    return {"kind": kind, "metadata": {"generation": 2} | metadata, "spec": spec, "status": status}


REPEATS = {
    "a ReplicaSet that has yet to write its status": (scaled_down(), True),
    "one that has written it": (scaled_down(observed=2), False),
    "one that could choose another pod": (scaled_down(replicas=1), False),
    "one that is being deleted": (scaled_down(deletionTimestamp="2030-01-01T00:00:00Z"), False),
    "a ReplicationController": (scaled_down("ReplicationController"), False),
    "no revision": (None, False),
}


@pytest.mark.parametrize(("revision", "expected"), **table(REPEATS))
def test_which_requests_come_again(revision, expected):
    controller = {"userInfo": {"username": "system:serviceaccount:kube-system:replicaset-controller"}}
    assert requests.will_be_repeated(controller, revision) is expected
    assert not requests.will_be_repeated({"userInfo": {"username": "admin"}}, revision)


def next_step(stopping, seconds, *, paused=False):
    return progress.next_step(
        stopping, stop_of(stopping), b.revision(), NOW + seconds, paused=paused
    ).decisions


def test_the_operator_releases_the_pod_and_deletes_it_at_the_deadline():
    stopping = delayed(world())
    released = b.result_of(*next_step(stopping, 0))
    assert [each["kind"] for each in released["metadata"]["ownerReferences"]] == ["Deployment"]
    assert b.summary(next_step(stopping, 9)) == ["StoppingPodReleased Patch a"]
    assert b.summary(next_step(released, 10)) == ["DelayEnded Delete a"]
    assert b.summary(next_step(stopping, 0, paused=True)) == ["DelayEnded Delete a"]


def test_a_caller_that_waits_gets_to_make_its_own_deletion():
    stopping = delayed(world(), awaited=True)
    assert "DelayEnded Delete a" not in b.summary(next_step(stopping, 12))
    assert b.summary(next_step(stopping, 13)) == ["DelayEnded Delete a"]


def test_the_kubelet_cannot_put_the_pod_back_in_service_before_the_deadline_but_can_after_it():
    stopping = delayed(world())
    (operation,) = progress.keep_not_ready(pod(), stopping, NOW + 9)
    assert operation["value"]["status"] == "False"
    assert progress.keep_not_ready(pod(), stopping, NOW + 10) == []


@pytest.mark.parametrize("forged", [{"pod": "another"}, {"deadline": "soon"}, {"since": NOW + 999}, {"v": 2}])
def test_a_record_that_is_copied_or_forged_delays_nothing(forged):
    stopping = delayed(world())
    annotations = stopping["metadata"]["annotations"]
    annotations["steadypod.dev/stopping"] = json.dumps(
        json.loads(annotations["steadypod.dev/stopping"]) | forged
    )
    assert progress.keep_not_ready(pod(), stopping, NOW) == []
