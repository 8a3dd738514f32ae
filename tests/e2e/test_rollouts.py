"""Rollouts lose no request, and Recreate rollouts are not stalled."""

import pytest

from lab import installed, manifests, workloads
from lab.scenarios import recreate
from lab.scenarios.rollouts import TWINS, churn
from lab.wait import WaitTimeoutError, wait_for
from lab.workloads import name_of
from steadypod_cli.load import Client


def lost_on_new_connections(report):
    return [failure for failure in report.failures if failure.client is Client.NEW]


def test_a_recreate_rollout_goes_past_a_pod_that_the_kubelet_evicted(api):
    pods = [recreate.deploy(api, name, annotations) for name, annotations in TWINS.items()]
    _, evicted = recreate.have_kubelet_evict(api, *pods)
    recreate.seconds_to_new_pod(api, "steadypod", timeout=30)
    (event,) = workloads.events(api, "Deployment", "steadypod", "DeadPodDeleted")
    assert name_of(evicted) in event["message"]
    assert evicted["spec"]["nodeName"] in event["message"]
    # A kubelet reports the eviction's message, the container's own exit, or both.
    assert "scratch" in event["message"] or "exited with code 0" in event["message"]
    with pytest.raises(WaitTimeoutError, match="the new pod"):
        recreate.seconds_to_new_pod(api, "stock", timeout=5)


@pytest.mark.parametrize(
    ("rounds", "behind_router"),
    [
        pytest.param(4, False, id="app with no shell"),
        pytest.param(10, False, id="the same ten times", marks=pytest.mark.slow),
        pytest.param(10, True, id="nginx behind HAProxy", marks=pytest.mark.slow),
    ],
)
@pytest.mark.lossless
def test_rollouts_and_scale_downs_lose_no_request(api, rounds, behind_router):
    reports = churn(api, rounds, behind_router=behind_router)
    print(*(f"{name}: {report}" for name, report in reports.items()), sep="\n")
    assert lost_on_new_connections(reports["steadypod"]) == []
    assert lost_on_new_connections(reports["stock"])


@pytest.mark.lossless
def test_a_portless_proxy_outlives_the_app_that_needs_it(api):
    workloads.deploy(api, manifests.deployment("database", replicas=1))
    database = api.get("Service", "database")["spec"]["clusterIP"]
    proxy = manifests.container("proxy", f"--proxy={database}:80", "--host=127.0.0.1", port=5432)
    del proxy["ports"], proxy["readinessProbe"]
    app = manifests.container("app", "--upstream=127.0.0.1:5432")
    app["readinessProbe"]["httpGet"]["path"] = "/"  # Ready only once the proxy is.
    # With a sleep on the app alone, as people write it, the stock twin serves on without its proxy.
    app["lifecycle"] = {"preStop": {"sleep": {"seconds": 10}}}
    # Each request passes through three servers, and the default rate would take both of the lab's cores.
    reports = churn(api, 1, pod_spec={"containers": [proxy, app]}, rate=10)
    assert lost_on_new_connections(reports["steadypod"]) == []
    assert "HTTP 502" in {failure.cause for failure in lost_on_new_connections(reports["stock"])}


def test_a_recreate_rollout_goes_past_a_pod_that_the_kubelet_rejected(api):
    rejected = recreate.have_kubelet_reject(api, recreate.deploy(api, "web", manifests.OPT_IN))
    recreate.seconds_to_new_pod(api, "web", timeout=30)
    assert api.find("Pod", name_of(rejected)) is None
    assert "NodeAffinity" in workloads.events(api, "Deployment", "web", "DeadPodDeleted")[0]["message"]


def test_a_running_pod_is_not_restarted_and_the_next_one_gets_the_sleep(api):
    (old,) = workloads.deploy(api, manifests.deployment("web", replicas=1))
    assert not installed.is_protected(old)
    assert installed.toleration_seconds(old) == {300}
    assert not old["metadata"].get("annotations")

    api.kubectl("annotate", "deployment", "web", "steadypod.dev/enabled=true")
    wait_for(lambda: installed.toleration_seconds(api.get("Pod", name_of(old))) == {30})
    assert api.get("Pod", name_of(old))["status"]["containerStatuses"][0]["restartCount"] == 0

    api.kubectl("rollout", "restart", "deployment", "web")
    workloads.wait_for_rollout(api, "web")
    (new,) = workloads.ready_pods(api, "web")
    assert installed.is_protected(new)
    assert new["spec"]["terminationGracePeriodSeconds"] == 40
    assert installed.toleration_seconds(new) == {30}
