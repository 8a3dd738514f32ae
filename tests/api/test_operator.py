"""The real operator on a real control plane. With no kubelet, the tests write the pods' deaths."""

import time

import pytest

from lab import installed, manifests, metrics, workloads
from lab.manifests import OPT_IN, RECREATE, opted_in
from lab.scenarios import recreate
from lab.wait import WaitTimeoutError, wait_for
from lab.workloads import name_of
from steadypod.cluster import loader
from steadypod.cluster.api import Api as ProductApi
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.kube.objects import Key
from steadypod.model.decisions import Decision, Delete
from steadypod.model.reasons import Reason
from steadypod.settings.config import Config


def deploy(api, name="web", annotations=OPT_IN, **options):
    api.apply(manifests.deployment(name, replicas=1, annotations=annotations, **options))
    return wait_for(lambda: workloads.pods(api, name))[0]


def names(api):
    return set(map(name_of, api.list("Pod")))


def reasons(api, name="web"):
    return {event["reason"] for event in workloads.events(api, "Deployment", name)}


@pytest.mark.parametrize("phase", ["Failed", "Succeeded"])
def test_a_recreate_rollout_that_was_stuck_before_the_operator_started_is_freed(api, start_operator, phase):
    (dead,) = recreate.add_dead_pods(api, deploy(api, strategy=RECREATE), 1, phase)
    with pytest.raises(WaitTimeoutError, match="the new pod"):
        recreate.seconds_to_new_pod(api, "web", timeout=2, lingering=True)
    operator = start_operator()
    wait_for(lambda: names(api) - {name_of(dead)})
    (event,) = workloads.events(api, "Deployment", "web", "DeadPodDeleted")
    assert name_of(dead) in event["message"]
    assert "code 137" in event["message"]
    assert (
        wait_for(
            lambda: operator.metric("steadypod_decisions_total", reason="DeadPodDeleted", outcome="done")
        )
        == 1
    )
    (line,) = [line for line in operator.log() if line.get("reason") == "DeadPodDeleted"]
    assert line["object"] == {"kind": "Deployment", "namespace": api.namespace, "name": "web"}


def test_a_dead_pod_keeps_its_finalizer_and_still_does_not_stall_the_rollout(api, start_operator):
    (dead,) = recreate.add_dead_pods(api, deploy(api, strategy=RECREATE), 1)
    api.patch("Pod", name_of(dead), {"metadata": {"finalizers": ["lab.test/audit"]}})
    start_operator()
    recreate.seconds_to_new_pod(api, "web", timeout=30, lingering=True)
    assert api.get("Pod", name_of(dead))["metadata"]["finalizers"] == ["lab.test/audit"]
    api.patch("Pod", name_of(dead), {"metadata": {"finalizers": None}})


def test_the_newest_three_dead_pods_stay_for_their_time(api, start_operator):
    live = deploy(api)
    older = recreate.add_dead_pods(api, live, 2)
    time.sleep(1.1)  # Kubernetes' times are whole seconds.
    newest = recreate.add_dead_pods(api, live, 3)
    start_operator()
    wait_for(lambda: names(api) == set(map(name_of, [live, *newest])))
    api.kubectl("annotate", "deployment/web", "steadypod.dev/keep-failed-seconds=6")
    wait_for(lambda: names(api) == {name_of(live)})
    said = " ".join(
        event["message"] for event in workloads.events(api, "Deployment", "web", "DeadPodDeleted")
    )
    assert all(name_of(pod) in said for pod in older + newest)


async def test_a_crowd_of_dead_pods_is_read_a_batch_at_a_time_and_live_pods_all_at_once(api, monkeypatch):
    monkeypatch.setattr(loader, "_DEAD_BATCH", 3)
    live = deploy(api)
    recreate.add_dead_pods(api, live, 4, "Failed")
    recreate.add_dead_pods(api, live, 4, "Succeeded")
    async with ProductApi.connect(kubeconfig=str(api.kubeconfig)) as client:
        snapshot = await loader.Loader(client).load(Key("Deployment", api.namespace, "web"), Config())
    assert list(map(name_of, snapshot.live_pods)) == [name_of(live)]
    assert len(snapshot.pods) == 1 + 3


async def test_the_pods_of_a_node_are_found_without_a_scan_of_etcd(api):
    def indexed_reads():
        return metrics.total(
            api.request("GET", "/metrics").text, "apiserver_cache_list_total", index="f:spec.nodeName"
        )

    pod = api.create(manifests.pod(nodeName=api.namespace))
    wait_for(lambda: name_of(pod) in api.request("GET", api.path("Pod") + "?resourceVersion=0").text)
    before = indexed_reads()
    async with ProductApi.connect(kubeconfig=str(api.kubeconfig)) as client:
        assert list(map(name_of, await loader.Loader(client).pods_on(api.namespace))) == [name_of(pod)]
    assert indexed_reads() > before
    api.delete("Pod", name_of(pod), grace_seconds=0)


def test_only_the_dead_pods_of_workloads_that_opted_in_are_deleted(api, start_operator):
    operator = start_operator()
    api.patch("Namespace", api.namespace, {"metadata": {"annotations": opted_in(keep_failed_seconds=0)}})
    api.apply(manifests.custom_kind("DeploymentConfig"))
    config = wait_for(lambda: api.create(manifests.as_kind("DeploymentConfig", manifests.deployment("dc"))))
    revision = manifests.as_kind("ReplicationController", manifests.deployment("dc", replicas=1))
    controller = api.create(manifests.owned_by(config, revision))
    template = {"spec": {"restartPolicy": "Never", "containers": [manifests.container()]}}
    job = api.create(
        {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": "job"},
            "spec": {"suspend": True, "template": template},
        }
    )
    workflow = api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "workflow"}})

    def dead(owner=None, labels=None, **spec):
        pod = recreate.kill(api, api.create(manifests.pod(**spec)))
        metadata = manifests.owned_by(owner, pod)["metadata"] if owner else {}
        metadata = {
            "ownerReferences": metadata.get("ownerReferences"),
            "labels": metadata.get("labels", {}) | (labels or {}),
        }
        return api.patch("Pod", name_of(pod), {"metadata": metadata})

    spared = [
        dead(),
        dead(job, restartPolicy="Never"),
        dead(workflow, {"app": "dc"}),
        dead(controller, {"openshift.io/deployer-pod-for.name": "dc"}),
        *recreate.add_dead_pods(api, deploy(api, "out", {"steadypod.dev/enabled": "false"}), 1),
    ]
    doomed = dead(controller)
    api.patch("DeploymentConfig", "dc", {"status": {"replicas": 1}})  # As its controller would.
    wait_for(lambda: not api.find("Pod", name_of(doomed)))
    assert set(map(name_of, spared)) <= names(api)
    assert not operator.metric("steadypod_reconciles_total", outcome="failed")


async def test_a_new_pod_that_reuses_a_name_is_not_deleted(api):
    old = api.create(manifests.pod("web-0"))
    api.delete("Pod", "web-0")
    new = api.create(manifests.pod("web-0"))
    async with ProductApi.connect(kubeconfig=str(api.kubeconfig)) as client:
        outcome = await Executor(client, "test").run(
            [Decision("test", Reason.DRY_RUN, "", None, (Delete(old),))]
        )
    assert outcome is WriteOutcome.STALE
    assert api.get("Pod", "web-0") == new


def test_an_event_is_not_repeated_even_by_the_next_leader(api, start_operator):
    deploy(api, "web", opted_in(unready_seconds=1))
    for leader in range(2):
        operator = start_operator()
        wait_for(lambda operator=operator: operator.metric("steadypod_workloads", state="unprotected"))
        for state in ("opted-in", "unprotected"):
            labels = {"workload_namespace": api.namespace, "state": state}
            assert operator.metric("steadypod_namespace_workloads", **labels) == 1
        api.kubectl("annotate", "deployment/web", f"touched={leader}", "--overwrite")
        wait_for(lambda operator=operator: operator.metric("steadypod_reconciles_total") > 1)
        operator.popen.terminate()
        assert operator.popen.wait(30) == 0
    (event,) = workloads.events(api, "Deployment", "web", "PodsUnprotected")
    assert event["count"] == 1


def test_dry_run_and_pausing_write_nothing(api, home, start_operator):
    for name, annotations in {
        "dry": opted_in(dry_run=True, keep_failed_seconds=0),
        "web": opted_in(keep_failed_seconds=0),
    }.items():
        recreate.add_dead_pods(api, deploy(api, name, annotations), 1)
    home.patch("ConfigMap", "steadypod", {"data": {"paused": "true"}})
    dry, web = (workloads.pods(api, name) for name in ("dry", "web"))
    operator = start_operator()
    wait_for(lambda: operator.metric("steadypod_leader") and operator.metric("steadypod_paused"))
    time.sleep(1)
    assert workloads.pods(api, "web") == web
    assert reasons(api) <= {"ScalingReplicaSet"}

    home.patch("ConfigMap", "steadypod", {"data": {"paused": None}})
    wait_for(lambda: [installed.toleration_seconds(pod) for pod in workloads.pods(api, "web")] == [{30}])
    wait_for(lambda: len(workloads.events(api, "Deployment", "dry", "DryRun")) == 3)
    assert workloads.pods(api, "dry") == dry
    assert "finalizers" not in api.get("Deployment", "dry")["metadata"]
    assert not [key for key in api.get("Deployment", "web")["metadata"]["annotations"] if "kopf" in key]
