"""A pod that can safely be replaced does not wait five minutes on a dead node."""

import pytest

from tests.rules.admission.builders import (
    NOT_READY,
    RECREATE,
    ROLLING,
    UNREACHABLE,
    admitted,
    pod,
    skips,
    toleration,
    workload,
)


@pytest.mark.parametrize(
    ("of", "settings", "seconds"),
    [
        (ROLLING, {}, 30),
        (ROLLING, {"failover_seconds": 0}, 0),
        (ROLLING, {"failover_seconds": "10m"}, 600),
        (workload(strategy=RECREATE), {}, 300),
        (workload(strategy=RECREATE), {"failover_seconds": 45}, 45),
        (workload("StatefulSet"), {}, 300),
        (workload("StatefulSet"), {"failover_seconds": 45}, 45),
        (None, {}, 300),
        (None, {"failover_seconds": 45}, 45),
        (workload("DaemonSet"), {"failover_seconds": 45}, 300),
    ],
)
def test_the_two_defaults_are_edited_in_place(of, settings, seconds):
    expected = [toleration(NOT_READY, seconds), toleration(UNREACHABLE, seconds)]
    assert admitted(pod(), of, **settings)["spec"]["tolerations"] == expected


def test_an_exclusive_pod_is_told_why_and_how_to_consent():
    (skip,) = skips(pod(), "tolerations", workload(strategy=RECREATE))
    assert "its strategy is Recreate; set failover-seconds" in skip.reason


@pytest.mark.parametrize(
    "own",
    [
        toleration(UNREACHABLE, 600),
        toleration(UNREACHABLE, 5),
        toleration(UNREACHABLE, 300),  # Only the template tells it from the default.
        {"key": UNREACHABLE, "operator": "Exists"},
    ],
)
def test_a_users_own_toleration_is_kept(own):
    of = workload(template={"spec": {"tolerations": [own]}})
    after = admitted(pod(tolerations=[own, toleration(NOT_READY)]), of, failover_seconds=45)
    assert after["spec"]["tolerations"] == [own, toleration(NOT_READY, 45)]


@pytest.mark.parametrize("own", [[{"operator": "Exists"}], [], None])
def test_no_toleration_is_ever_added(own):
    assert admitted(pod(tolerations=own))["spec"]["tolerations"] == own


def test_a_toleration_of_another_effect_does_not_hide_the_default():
    own = {"key": NOT_READY, "operator": "Exists", "effect": "NoSchedule"}
    after = admitted(pod(tolerations=[own, toleration(NOT_READY)]))
    assert after["spec"]["tolerations"] == [own, toleration(NOT_READY, 30)]


def affinity(*terms):
    required = {
        "nodeSelectorTerms": [
            {kind: [{"key": key, "operator": "In", "values": values}]} for kind, key, values in terms
        ]
    }
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}}


HOST = ("matchExpressions", "kubernetes.io/hostname")


@pytest.mark.parametrize(
    ("before", "seconds"),
    [
        (pod(nodeSelector={"kubernetes.io/hostname": "n1"}), 300),
        (pod(nodeSelector={"pool": "web"}), 30),
        (pod(**affinity((*HOST, ["n1"]))), 300),
        (pod(**affinity(("matchFields", "metadata.name", ["n1"]))), 300),
        (pod(**affinity((*HOST, ["n1", "n2"]))), 30),
        (pod(**affinity((*HOST, ["n1"]), (*HOST, ["n2"]))), 30),
        (pod(metadata={"annotations": {"karpenter.sh/do-not-disrupt": "true"}}), 300),
    ],
)
def test_a_pod_that_cannot_move_or_asks_not_to_keeps_its_five_minutes(before, seconds):
    assert {each["tolerationSeconds"] for each in admitted(before)["spec"]["tolerations"]} == {seconds}
