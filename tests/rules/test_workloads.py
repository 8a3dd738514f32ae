"""The kinds of workload, reduced to what the rules need."""

import pytest

from steadypod.model.workloads import Workload, is_workload, parent_of, selector_of
from tests.rules.admission.builders import (
    NOT_READY,
    UNREACHABLE,
    annotations,
    level,
    owner,
    toleration,
    workload,
)


def test_the_workloads_and_the_templates_settings_are_kept_apart():
    obj = workload(template={"metadata": {"annotations": annotations(surge=False)}})
    obj["metadata"]["annotations"] = annotations(enabled=True) | {"team": "shop"}
    reduced = Workload.of(obj)
    assert (reduced.key, reduced.uid) == (("Deployment", "shop", "web"), "web-uid")
    assert (reduced.annotations, reduced.template_annotations) == (level(enabled=True), level(surge=False))


def test_a_rollout_with_a_workload_ref_has_no_template_or_selector():
    obj = workload("Rollout", replicas=None, workloadRef={"kind": "Deployment", "name": "web"})
    reduced = Workload.of(obj)
    assert (reduced.replicas, reduced.template_annotations, reduced.tolerated) == (1, (), ())
    assert selector_of(obj) == {}


@pytest.mark.parametrize(
    ("surge", "replicas", "pods"),
    [(None, 10, 3), (None, 1, 1), (None, 0, 1), (2, 10, 2), ("2", 10, 2), ("7%", 100, 7), ("0%", 10, 0)],
)
def test_a_percentage_of_surge_is_rounded_up(surge, replicas, pods):
    obj = workload(replicas=replicas, strategy={"rollingUpdate": {"maxSurge": surge}})
    assert Workload.of(obj).max_surge == pods


@pytest.mark.parametrize("surge", ["lots", "", "12.5%", "-1", -1, "9" * 5000], ids=lambda each: str(each)[:8])
def test_an_unreadable_surge_allows_no_extra_pod(surge):
    assert Workload.of(workload("Rollout", strategy={"canary": {"maxSurge": surge}})).max_surge == 0


@pytest.mark.parametrize(
    ("own", "tolerated"),
    [
        (toleration(UNREACHABLE), (UNREACHABLE,)),
        ({"operator": "Exists"}, (NOT_READY, UNREACHABLE)),
        ({"operator": "Exists", "effect": "NoSchedule"}, ()),
        (toleration("example.test/gpu"), ()),
    ],
)
def test_the_templates_own_tolerations_are_noted(own, tolerated):
    assert Workload.of(workload(template={"spec": {"tolerations": [own]}})).tolerated == tolerated


@pytest.mark.parametrize(
    ("kind", "api_version", "known"),
    [
        ("Deployment", "apps/v1", True),
        ("ReplicationController", "v1", True),
        ("Rollout", "argoproj.io/v1", True),
        ("Rollout", "rollouts.kruise.io/v1beta1", False),
        ("StatefulSet", "apps.kruise.io/v1beta1", False),
        ("Job", "batch/v1", False),
    ],
)
def test_a_namesake_from_another_group_is_not_a_workload(kind, api_version, known):
    assert is_workload(owner(kind, api_version)) == known


@pytest.mark.parametrize(
    ("kind", "reference", "is_parent"),
    [
        ("ReplicaSet", owner("Deployment"), True),
        ("ReplicaSet", owner("Rollout"), True),
        ("ReplicationController", owner("DeploymentConfig"), True),
        ("ReplicaSet", owner("DeploymentConfig"), False),
        ("ReplicaSet", owner("Deployment", "example.test/v1"), False),
        ("ReplicaSet", owner("Deployment") | {"controller": False}, False),
        ("Deployment", owner("Rollout"), False),
    ],
)
def test_a_revision_leads_to_its_workload(kind, reference, is_parent):
    assert parent_of(workload(kind, owned_by=reference)) == (reference if is_parent else None)


@pytest.mark.parametrize(
    "obj",
    [
        workload("Deployment", selector={"matchLabels": {"app": "web"}}),
        workload("DeploymentConfig", selector={"app": "web"}),
        workload("ReplicationController", selector={"app": "web"}),
    ],
)
def test_every_kinds_selector_takes_one_form(obj):
    assert selector_of(obj) == {"matchLabels": {"app": "web"}}
