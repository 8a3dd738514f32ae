"""Kubelets honour what admission writes. The times are Kubernetes' own timers, read from its records."""

import time

import pytest

from lab import manifests, workloads
from lab.manifests import PORT, opted_in
from lab.wait import wait_for
from lab.workloads import name_of
from steadypod.kube.objects import condition_of, parse_time


def deploy_one(api, name, annotations, container, **pod_spec):
    spec = {"containers": [container]} | pod_spec
    return workloads.deploy(
        api, manifests.deployment(name, replicas=1, annotations=annotations, pod_spec=spec)
    )[0]


def test_an_app_that_needs_all_of_its_grace_period_still_gets_it(api):
    app = manifests.container("app", "--shutdown-seconds=29")
    by_hand = app | {"lifecycle": {"preStop": {"sleep": {"seconds": 10}}}}
    pods = {
        "steadypod": deploy_one(api, "steadypod", opted_in(), app),
        "sleep": deploy_one(api, "sleep", {}, by_hand),
    }
    for pod in pods.values():
        api.patch("Pod", name_of(pod), {"metadata": {"finalizers": ["lab.test/keep-status"]}})
        api.delete("Pod", name_of(pod))

    def exit_code(pod):
        ended = wait_for(
            lambda: api.get("Pod", name_of(pod))["status"]["containerStatuses"][0]["state"]["terminated"]
        )
        api.patch("Pod", name_of(pod), {"metadata": {"finalizers": None}})
        return ended["exitCode"]

    assert {name: exit_code(pod) for name, pod in pods.items()} == {"steadypod": 0, "sleep": 137}


def test_a_hung_container_is_restarted_without_waiting_out_its_grace_period(api):
    probe = {"httpGet": {"port": PORT}, "periodSeconds": 1, "failureThreshold": 3, "initialDelaySeconds": 5}
    app = manifests.container("app", "--ignore-sigterm") | {"livenessProbe": probe}
    ours, stock = (
        deploy_one(api, name, annotations, app, terminationGracePeriodSeconds=500)
        for name, annotations in (("steadypod", opted_in(liveness_grace_seconds=10)), ("stock", {}))
    )

    def status(pod):
        return api.get("Pod", name_of(pod))["status"]["containerStatuses"][0]

    for pod in (ours, stock):
        workloads.tell(api, pod, "/hang")
    ended = wait_for(lambda: status(ours)["lastState"]["terminated"], 90)
    (killing,) = workloads.events(api, "Pod", name_of(ours), "Killing")
    assert parse_time(ended["finishedAt"]) - parse_time(killing["firstTimestamp"]) == pytest.approx(20, abs=4)
    assert status(stock)["restartCount"] == 0

    wait_for(lambda: status(ours)["ready"])
    api.delete("Pod", name_of(ours))
    assert api.get("Pod", name_of(ours))["metadata"]["deletionGracePeriodSeconds"] == 510
    for name in ("steadypod", "stock"):
        api.delete("Deployment", name)
    # Not for 500 s: later tests drain these nodes.
    wait_for(
        lambda: not [api.delete("Pod", name_of(pod), grace_seconds=0) for pod in api.list("Pod")], interval=1
    )


def test_a_pod_leaves_its_service_soon_after_the_named_path_fails(api):
    probe = {"httpGet": {"path": "healthz", "port": PORT, "scheme": "HTTPS"}, "periodSeconds": 10}
    app = manifests.container("app", "--tls") | {"readinessProbe": probe | {"failureThreshold": 10}}
    ours = deploy_one(api, "steadypod", opted_in(readiness_path="/readyz", unready_seconds=10), app)
    stock = deploy_one(api, "stock", {}, app)
    for pod in (stock, ours):
        workloads.tell(api, pod, "/unready")
    failed = time.time()
    wait_for(lambda: not workloads.ready_endpoints(api, "steadypod"))
    unready = parse_time(condition_of(api.get("Pod", name_of(ours)), "Ready")["lastTransitionTime"])
    assert unready - failed == pytest.approx(8, abs=5)
    assert workloads.ready_endpoints(api, "stock") == {name_of(stock)}


def test_a_job_is_untouched(api):
    api.patch("Namespace", api.namespace, {"metadata": {"annotations": opted_in()}})
    container = manifests.container("app", "--help")
    template = {
        "metadata": {"annotations": opted_in()},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }
    api.create(
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": template}}
    )
    wait_for(lambda: api.get("Job", "job")["status"]["succeeded"])
    (pod,) = api.list("Pod")
    assert pod["metadata"]["annotations"] == opted_in()
    assert "lifecycle" not in pod["spec"]["containers"][0]
