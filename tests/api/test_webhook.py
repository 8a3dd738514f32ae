"""The real webhook in the path of a real API server's pods."""

import pytest

from lab import installed, manifests, workloads
from lab.manifests import OPT_IN, opted_in
from lab.wait import wait_for


def first_pod(api, name="web"):
    return wait_for(lambda: workloads.pods(api, name))[0]


def admitted(api, **options):
    return api.create(manifests.pod(**options), dry_run=True)


def test_the_first_pod_of_a_new_deployment_is_protected_every_time(api, webhook):
    for number in range(200):
        api.create(manifests.deployment(f"web-{number}", replicas=1, annotations=OPT_IN))
    pods = wait_for(lambda: found if len(found := api.list("Pod")) == 200 else None, 120, interval=1)
    assert sum(map(installed.is_protected, pods)) == 200


def test_a_workload_that_did_not_opt_in_is_admitted_unchanged(api, webhook):
    patched = webhook.metric("steadypod_admissions_total", outcome="patched")
    api.apply(manifests.deployment("web", replicas=1))
    pod = first_pod(api)
    assert not installed.is_protected(pod)
    assert "annotations" not in pod["metadata"]
    assert webhook.metric("steadypod_admissions_total", outcome="patched") == patched


def test_removing_the_annotation_takes_effect_though_the_replica_set_keeps_its_copy(api, webhook):
    api.apply(manifests.deployment("web", replicas=1, annotations=OPT_IN))
    assert installed.is_protected(first_pod(api))
    api.kubectl("annotate", "deployment/web", "steadypod.dev/enabled-")
    (replica_set,) = api.list("ReplicaSet")
    assert OPT_IN.items() <= replica_set["metadata"]["annotations"].items()
    assert wait_for(lambda: not installed.is_protected(admitted(api, owner=replica_set)))


def test_the_nearest_level_wins(api, webhook):
    api.patch("Namespace", api.namespace, {"metadata": {"annotations": opted_in(drain_seconds=1)}})
    levels = {
        "namespace": {},
        "workload": {"annotations": opted_in(drain_seconds=2)},
        "template": {
            "annotations": opted_in(drain_seconds=2),
            "pod_annotations": opted_in(drain_seconds="3s"),
        },
        "out": {"annotations": {"steadypod.dev/enabled": "False"}},
    }
    api.apply(*(manifests.deployment(name, replicas=1, **options) for name, options in levels.items()))
    graces = [first_pod(api, name)["spec"]["terminationGracePeriodSeconds"] for name in levels]
    assert graces == [31, 32, 33, 30]


@pytest.mark.parametrize(
    ("kind", "toleration"), [("StatefulSet", 300), ("ReplicaSet", 30), ("ReplicationController", 30)]
)
def test_other_built_in_kinds_are_covered(api, webhook, kind, toleration):
    api.apply(manifests.as_kind(kind, manifests.deployment("web", annotations=OPT_IN)))
    assert installed.is_protected(pod := first_pod(api))
    assert installed.toleration_seconds(pod) == {toleration}


def test_a_daemon_set_is_covered_but_stays_on_its_node(api, webhook):
    manifest = manifests.deployment("web", annotations=opted_in(failover_seconds=5))
    pod = admitted(api, owner=api.create(manifests.as_kind("DaemonSet", manifest)))
    assert installed.is_protected(pod)
    assert installed.toleration_seconds(pod) == {300}


@pytest.mark.parametrize(
    ("kind", "revision"), [("Rollout", "ReplicaSet"), ("DeploymentConfig", "ReplicationController")]
)
def test_kinds_that_are_installed_later_are_covered(api, webhook, kind, revision):
    api.apply(manifests.custom_kind(kind))
    manifest = manifests.deployment("web", annotations=OPT_IN)
    owner = wait_for(lambda: api.create(manifests.as_kind(kind, manifest)))
    api.create(manifests.owned_by(owner, manifests.as_kind(revision, manifests.deployment("web"))))
    assert installed.is_protected(pod := first_pod(api))
    assert installed.toleration_seconds(pod) == {30}


@pytest.mark.parametrize(("mode", "toleration"), [("ReadWriteOnce", 300), ("ReadWriteMany", 30)])
def test_a_single_writer_claim_makes_a_pod_exclusive(api, webhook, mode, toleration):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    api.create(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}
    )
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    api.apply(manifests.deployment("web", annotations=OPT_IN, pod_spec={"volumes": volumes}))
    assert installed.toleration_seconds(first_pod(api)) == {toleration}


def test_an_owner_of_the_same_name_but_another_uid_lends_no_settings(api, webhook):
    owner = api.create(
        manifests.as_kind("ReplicaSet", manifests.deployment("web", replicas=0, annotations=OPT_IN))
    )
    assert installed.is_protected(admitted(api, owner=owner))
    owner["metadata"]["uid"] = "another"
    assert not installed.is_protected(admitted(api, owner=owner))


def test_dry_run_changes_nothing(api, webhook):
    assert admitted(api, annotations=opted_in(dry_run=True))["spec"]["terminationGracePeriodSeconds"] == 30


def test_a_bad_annotation_blocks_no_pod_and_its_workload_is_told(api, webhook, start_operator):
    start_operator()
    api.apply(
        manifests.deployment("value", replicas=1, annotations=opted_in(drain_seconds="soon")),
        manifests.deployment("name", replicas=1, annotations={"steadypod.dev/enable": "true"}),
    )
    assert installed.is_protected(first_pod(api, "value"))
    assert not installed.is_protected(first_pod(api, "name"))
    for name, advice in {
        "value": '"soon" on the workload: use whole seconds',
        "name": "steadypod.dev/enabled",
    }.items():
        (event,) = wait_for(lambda name=name: workloads.events(api, "Deployment", name, "BadSetting"))
        assert advice in event["message"]
