"""Replaceable or exclusive: whether a second copy of a pod is safe."""

import pytest

from steadypod.kube.volumes import is_shared
from steadypod.model.context import Context
from steadypod.model.workloads import Workload
from steadypod.settings.levels import resolve
from tests.rules.admission.builders import RECREATE, context, level, owner, pod, workload

NO_EXTRA = "never runs an extra pod"


@pytest.mark.parametrize(
    "of",
    [
        workload("Deployment"),
        workload("Deployment", strategy={"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "1%"}}),
        workload("DeploymentConfig", strategy={"type": "Rolling"}),
        workload("Rollout", strategy={"canary": {}}),
        workload("Rollout", strategy={"blueGreen": {"activeService": "web"}}),
        workload("Rollout", strategy={"canary": {}}, workloadRef={"kind": "Deployment", "name": "web"}),
        workload("ReplicaSet"),
        workload("ReplicationController"),
    ],
)
def test_an_owner_that_already_runs_two_at_once_makes_it_replaceable(of):
    assert context(of).exclusive_because(pod()) is None


@pytest.mark.parametrize(
    ("of", "reason"),
    [
        (None, "no workload"),
        (workload("Deployment", strategy=RECREATE), "Recreate"),
        (workload("Deployment", strategy={"rollingUpdate": {"maxSurge": 0}}), NO_EXTRA),
        (workload("Deployment", strategy={"rollingUpdate": {"maxSurge": "0%"}}), NO_EXTRA),
        (workload("DeploymentConfig", strategy=RECREATE), "Recreate"),
        (workload("DeploymentConfig", strategy={"type": "Custom"}), NO_EXTRA),
        (workload("DeploymentConfig", strategy={"rollingParams": {"maxSurge": 0}}), NO_EXTRA),
        (workload("Rollout", strategy={"canary": {"maxSurge": 0}}), NO_EXTRA),
        (workload("ReplicaSet", owned_by=owner("Database", "example.test/v1")), NO_EXTRA),
        (workload("ReplicationController", owned_by=owner("Database", "example.test/v1")), NO_EXTRA),
        (workload("StatefulSet"), "StatefulSet"),
        (workload("DaemonSet"), "DaemonSet"),
    ],
)
def test_any_other_owner_makes_it_exclusive(of, reason):
    assert reason in context(of).exclusive_because(pod())


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ({}, None),
        ({"emptyDir": {}}, None),
        ({"projected": {"sources": []}}, None),
        ({"ephemeral": {"volumeClaimTemplate": {}}}, None),
        ({"nfs": {"server": "files", "path": "/"}}, None),
        ({"persistentVolumeClaim": {"claimName": "shared"}}, None),
        (
            {"persistentVolumeClaim": {"claimName": "db"}},
            'its claim "db" is not known to take several writers',
        ),
        ({"hostPath": {"path": "/data"}}, 'it mounts a volume of type "hostPath"'),
        ({"iscsi": {"lun": 0}}, 'it mounts a volume of type "iscsi"'),
        ({"notInventedYet": {}}, 'it mounts a volume of type "notInventedYet"'),
    ],
)
def test_a_single_writer_volume_makes_it_exclusive(source, reason):
    known = Context(resolve(level(enabled=True)), Workload.of(workload()), frozenset({"shared"}))
    assert known.exclusive_because(pod(volumes=[{"name": "data"} | source])) == reason


@pytest.mark.parametrize(("replicas", "replaceable_from"), [(0, 2), (1, 2), (2, 4)])
@pytest.mark.parametrize("depth", range(4), ids=["template", "workload", "namespace", "chart"])
def test_a_lone_replica_must_opt_in_itself(replicas, replaceable_from, depth):
    known = Context(resolve(*[()] * depth, level(enabled=True)), Workload.of(workload(replicas=replicas)))
    assert (known.exclusive_because(pod()) is None) == (depth < replaceable_from)


@pytest.mark.parametrize(
    ("modes", "shared"),
    [
        (["ReadWriteMany"], True),
        (["ReadOnlyMany"], True),
        (["ReadWriteOnce", "ReadWriteMany"], True),
        (["ReadWriteOnce", "ReadOnlyMany"], False),
        (["ReadWriteOnce"], False),
        (["ReadWriteOncePod"], False),
        (None, False),
    ],
)
def test_which_claims_take_several_users(modes, shared):
    assert is_shared({"spec": {"accessModes": modes}}) == shared


@pytest.mark.parametrize(
    ("host_path", "read_only", "is_exclusive"),
    [
        ({"path": "/data"}, [False], True),
        ({"path": "/data"}, [True, False], True),
        ({"path": "/var/run/datadog"}, [True, True], False),
        ({"path": "/var/run/agent", "type": "Socket"}, [False], False),
        ({"path": "/var/run/docker.sock"}, [False], False),
    ],
)
def test_a_host_path_that_stores_nothing_does_not(host_path, read_only, is_exclusive):
    containers = [{"name": "c", "volumeMounts": [{"name": "v", "readOnly": each}]} for each in read_only]
    mounting = pod(*containers, volumes=[{"name": "v", "hostPath": host_path}])
    assert bool(context().exclusive_because(mounting)) == is_exclusive


def test_its_namespace_gets_a_lone_replica_that_serves_a_handover_but_no_early_replacement():
    serving = workload(replicas=1, template={"spec": {"containers": [{"ports": [{"containerPort": 80}]}]}})
    known = Context(resolve(namespace=level(enabled=True)), Workload.of(serving))
    assert known.exclusive_because(pod()) is None
    assert "steadypod.dev/enabled" in known.stays_because(pod()).fix
