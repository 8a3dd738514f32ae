"""Handovers that need no node to be drained: other changes in mid-handover, and crash loops."""

import pytest

from lab import installed, manifests, workloads
from lab.api import ApiError
from lab.manifests import opted_in
from lab.scenarios.node_loss import wait_until_settled
from lab.shell import CommandError
from lab.wait import WaitTimeoutError, wait_for
from lab.workloads import name_of


def deploy(api, *, args=(), replicas=1, spread=False, **settings):
    annotations = opted_in(**{"drain_seconds": 1} | settings)
    web = manifests.deployment("web", replicas=replicas, annotations=annotations, args=args, spread=spread)
    return workloads.deploy(api, web)


def hold_eviction(api, pod):
    for _ in range(2):  # Another test's pod may be leaving the same node.
        with pytest.raises(ApiError) as held:
            api.evict(name_of(pod))
    assert held.value.status == 429
    assert "Holding the eviction" in held.value.message
    wait_for(lambda: api.get("Pod", name_of(pod))["metadata"]["labels"][installed.HANDOVER] == "released")


@pytest.mark.parametrize(
    ("change", "replicas"),
    [
        pytest.param(lambda api: None, 1, id="nothing"),
        pytest.param(lambda api: workloads.restart(api, "web"), 1, id="rollout"),
        pytest.param(lambda api: api.kubectl("scale", "deployment/web", "--replicas=3"), 3, id="scale-up"),
        pytest.param(
            lambda api: api.kubectl("scale", "deployment/web", "--replicas=0"), 0, id="scale to zero"
        ),
    ],
)
def test_a_change_in_mid_handover_ends_with_exactly_the_right_pods(api, change, replicas):
    (pod,) = deploy(api, args=["--start-delay=4"])
    hold_eviction(api, pod)
    change(api)
    wait_for(lambda: not api.find("Pod", name_of(pod)))
    workloads.wait_for_rollout(api, "web")
    wait_until_settled(api, "web")
    assert len(api.list("Pod")) == replicas


def test_a_recreate_rollout_waits_for_a_pod_that_was_handed_over_and_still_runs(api):
    (pod,) = deploy(api, args=["--start-delay=4"], drain_seconds=300)
    hold_eviction(api, pod)
    wait_for(lambda: workloads.is_terminating(api.get("Pod", name_of(pod))))
    (replacement,) = [each for each in api.list("Pod") if name_of(each) != name_of(pod)]
    template = {"metadata": {"labels": {"version": "2"}}, "spec": {"terminationGracePeriodSeconds": 1}}
    strategy = manifests.RECREATE | {"rollingUpdate": None}
    api.kubectl("annotate", "deployment/web", "steadypod.dev/drain-seconds=1", "--overwrite")
    api.patch("Deployment", "web", {"spec": {"strategy": strategy, "template": template}})
    wait_for(lambda: workloads.is_terminating(api.get("Pod", name_of(replacement))))
    api.delete("Pod", name_of(replacement), grace_seconds=0)
    api.kubectl("annotate", "deployment/web", "makes-the-controller=look")
    with pytest.raises(WaitTimeoutError):
        wait_for(lambda: api.list("Pod", "version=2"), timeout=5)
    api.delete("Pod", name_of(pod), grace_seconds=0)
    wait_for(lambda: api.list("Pod", "version=2"))


def test_deleting_the_deployment_in_mid_handover_leaves_no_pod(api):
    (pod,) = deploy(api, args=["--start-delay=4"])
    hold_eviction(api, pod)
    api.delete("Deployment", "web")
    assert wait_for(lambda: not api.list("Pod"))


def test_opting_out_in_mid_handover_returns_the_pod(api):
    (pod,) = deploy(api, args=["--start-delay=10"])
    hold_eviction(api, pod)
    api.kubectl("annotate", "deployment/web", "steadypod.dev/enabled-")
    wait_until_settled(api, "web")
    assert [name_of(each) for each in api.list("Pod")] == [name_of(pod)]


def test_an_eviction_that_is_safe_anyway_is_not_delayed(api):
    pods = deploy(api, replicas=3, spread=True)
    api.evict(name_of(pods[0]))
    wait_until_settled(api, "web")
    assert not workloads.events(api, "Deployment", "web", "HandoverStarted")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"strategy": manifests.RECREATE}, "Recreate"),
        ({"pod_annotations": {"karpenter.sh/do-not-disrupt": "true"}}, "do-not-disrupt"),
    ],
)
def test_a_pod_that_cannot_be_handed_over_is_evicted_at_once(api, options, why):
    (pod,) = workloads.deploy(api, manifests.deployment("web", replicas=1, annotations=opted_in(), **options))
    api.evict(name_of(pod))
    assert why in workloads.events(api, "Deployment", "web", "EvictionNotHeld")[0]["message"]


def test_a_budget_that_forbids_every_eviction_gives_its_own_answer(api):
    (pod,) = deploy(api)
    api.apply(manifests.budget("web", maxUnavailable=0))
    with pytest.raises(ApiError, match="disruption budget"):
        api.evict(name_of(pod))
    assert api.get("Pod", name_of(pod))["metadata"] == pod["metadata"]


def test_only_the_api_server_can_call_a_route(api):
    (pod,) = deploy(api)
    request = {"uid": "1", "subResource": "eviction", "namespace": api.namespace, "name": name_of(pod)}
    address = api.within("steadypod-system").get("Service", "steadypod-webhook")["spec"]["clusterIP"]
    review = {"kind": "AdmissionReview", "request": request}
    for path in ("/evict", "/evict/guess", "/mutate", "/delete/guess", "/status"):
        script = (
            "import json, ssl, urllib.request as u\n"
            f"u.urlopen('https://{address}{path}', json.dumps({review}).encode(), 5,"
            " context=ssl._create_unverified_context())"
        )
        with pytest.raises(CommandError, match="403"):
            api.kubectl("exec", name_of(pod), "--", "python", "-c", script)
    assert api.get("Pod", name_of(pod))["metadata"] == pod["metadata"]


def test_a_pod_that_crash_loops_alone_is_moved_but_a_crashing_revision_is_not(api):
    annotations = opted_in(move_crashloops=True, drain_seconds=1)
    alone, together = (
        workloads.deploy(api, manifests.deployment(name, annotations=annotations, scratch="1Mi"))
        for name in ("alone", "together")
    )
    for pod in (alone[0], *together):
        workloads.tell(api, pod, "/crash?again=1")

    (started,) = wait_for(
        lambda: workloads.events(api, "Deployment", "alone", "HandoverStarted"), 180, interval=1
    )
    assert name_of(alone[0]) in started["message"]
    assert "exited with code 1" in started["message"]
    wait_for(lambda: not api.find("Pod", name_of(alone[0])))
    wait_until_settled(api, "alone")

    wait_for(lambda: workloads.events(api, "Deployment", "together", "CrashLoopNotMoved"), 120, interval=1)
    assert set(map(name_of, workloads.pods(api, "together"))) == set(map(name_of, together))
