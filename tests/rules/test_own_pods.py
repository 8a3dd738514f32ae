"""steadypod's own replicas are kept apart, and never block a node drain for ever."""

import pytest

from steadypod.model.nodes import Node
from steadypod.rules.installation.own_pods import budget_changes, crowded, parting
from tests.rules import builders as b
from tests.rules.builders import NOW, pod

WEBHOOK = {"app.kubernetes.io/component": "webhook"}
UNBUDGETED = "steadypod.dev/unbudgeted"
HOMELESS = pod("new", "", status={"conditions": [{"type": "PodScheduled", "reason": "Unschedulable"}]})


@pytest.mark.parametrize("draining", [False, True])
@pytest.mark.parametrize("homeless", [False, True])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_pod_is_out_of_its_budget_only_on_a_drained_node_while_its_peer_has_no_node(
    draining, homeless, labelled
):
    each = pod(labels={UNBUDGETED: "true" if labelled else None})
    made = list(budget_changes([each, *[HOMELESS] * homeless], {"n1": Node("n1", draining=draining)}))
    after = b.result_of(*made) if made else each
    assert (UNBUDGETED in after["metadata"]["labels"]) == (draining and homeless)
    assert bool(made) == (labelled != (draining and homeless))


@pytest.mark.parametrize(
    ("second", "moves"), [({}, "b"), ({"node": "n2"}, None), ({"ready": False}, None), ({"since": 29}, None)]
)
def test_of_two_settled_replicas_on_one_node_the_one_that_does_not_lead_moves(second, moves):
    pods = [pod("a", labels=WEBHOOK), pod("b", labels=WEBHOOK, **second)]
    assert crowded(pods, "a", NOW) == (pods[1] if moves else None)


def node(name, *taints, ready="True"):
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"name": name}, "spec": {"taints": taints}, "status": status}


@pytest.mark.parametrize(
    ("candidate", "evicted"),
    [
        (node("n2"), True),
        (node("n1"), False),
        (node("n2", ready="False"), False),
        (node("n2", {"key": "pool", "value": "infra", "effect": "NoSchedule"}), True),
        (node("n2", {"key": "pool", "value": "gpu", "effect": "NoSchedule"}), False),
    ],
)
def test_it_moves_only_if_another_node_would_take_it(candidate, evicted):
    each = pod(labels=WEBHOOK, spec={"tolerations": [{"key": "pool", "value": "infra"}]})
    assert bool(parting(each, [candidate])) == evicted
