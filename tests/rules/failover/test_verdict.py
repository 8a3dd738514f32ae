"""The verdict on a cluster, case by case and in seeded simulations."""

import random
from dataclasses import replace

import pytest

from steadypod.model.nodes import Node
from steadypod.rules.failover.verdict import Facts, Loss, NodeState, Witness, allowed_gap, counts, judge
from tests.rules.builders import table

NOW = 100.0
LOST, SILENT, UNSURE, WIDESPREAD = NodeState.LOST, NodeState.SILENT, NodeState.UNSURE, NodeState.WIDESPREAD
SIX = {"a1": "a", "a2": "a", "b1": "b", "b2": "b", "c1": "c", "c2": "c"}


def facts(*lost, zones=SIX, home="a1", overdue=False, **more):
    """Unless told otherwise, a witness on b1 has lost the same nodes."""
    loss = Loss(since=NOW - 1, tried_at=NOW - 0.5, overdue_at=NOW if overdue else None)
    usual = {"witnesses": [Witness("b1", NOW, set(lost))], "heard_at": NOW, "unanswered": set(lost)}
    usual["asked_at"] = dict.fromkeys(lost, NOW - 1)
    return Facts(
        zones, losses=dict.fromkeys(lost, loss), home=Node(home, zone=zones.get(home, "")), **usual | more
    )


def quiet(node, seconds):
    return [Witness(node, NOW - seconds)]


CASES = {
    "two witnesses": (facts("c1"), LOST),
    "and an overdue lease": (facts("c1", overdue=True), SILENT),
    "one vantage point": (facts("c1", witnesses=[]), UNSURE),
    "one vantage point and an overdue lease": (facts("c1", witnesses=[], overdue=True), SILENT),
    "the other still reaches it": (facts("c1", witnesses=quiet("b1", 0)), UNSURE),
    "the other is on our node": (facts("c1", witnesses=[Witness("a1", NOW, {"c1"})]), UNSURE),
    "the other said so a while ago": (facts("c1", witnesses=[Witness("b1", NOW - 2, {"c1"})]), UNSURE),
    "the other has gone quiet elsewhere": (facts("c1", witnesses=quiet("b1", 5)), UNSURE),
    "the other has gone quiet with it": (facts("b1", witnesses=quiet("b1", 5)), LOST),
    "it has not been asked yet": (facts("b1", witnesses=quiet("b1", 5), asked_at={}), UNSURE),
    "it was asked only just now": (facts("b1", witnesses=quiet("b1", 5), asked_at={"b1": NOW}), UNSURE),
    "it had gone long before": (facts("b1", witnesses=quiet("b1", 20)), UNSURE),
    "we do not hear ourselves either": (facts("b1", witnesses=quiet("b1", 5), heard_at=NOW - 4), UNSURE),
    "the other speaks from there": (facts("b1", witnesses=quiet("b1", 0.2), overdue=True), UNSURE),
    "our own node": (facts("a1", overdue=True), UNSURE),
    "two nodes in two zones": (facts("b2", "c1"), WIDESPREAD),
    "a second is in doubt": (facts("c1", doubted={"b2"}), UNSURE),
    "a second hides its kubelet": (facts("c1", unanswered={"c1", "b2"}), WIDESPREAD),
    "a second does not count": (facts("c1", unanswered={"c1", "parked"}), LOST),
    "the brake has only just come off": (facts("c1", braked_at=NOW - 2), UNSURE),
    "it came off a while ago": (facts("c1", braked_at=NOW - 4), LOST),
    "a zone": (facts("c1", "c2"), LOST),
    "a zone, of which one node is still in doubt": (facts("c1", doubted={"c2"}), LOST),
    "the zone of the other": (facts("b1", "b2", witnesses=quiet("b1", 5)), LOST),
    "our own zone": (facts("a2", unanswered={"a1", "a2"}), WIDESPREAD),
    "a zone and one more": (facts("c1", "c2", "b2"), WIDESPREAD),
    "two nodes with no zone": (facts("c1", "c2", zones=dict.fromkeys(SIX, "")), WIDESPREAD),
    "one of two nodes": (facts("b1", zones={"a1": "", "b1": ""}, witnesses=quiet("b1", 5)), LOST),
    "the only node that counts": (facts("b1", zones={"b1": ""}, overdue=True), WIDESPREAD),
}


@pytest.mark.parametrize(("given", "state"), **table(CASES))
def test_the_verdict(given, state):
    assert judge(given, NOW).states == dict.fromkeys(given.losses, state)


def test_a_replica_that_loses_too_much_testifies_to_nothing():
    assert judge(facts("c1", witnesses=[]), NOW).testimony == {"c1"}
    assert judge(facts("b1", witnesses=quiet("b1", 0)), NOW).testimony == {"b1"}
    assert judge(facts("c1", "b2"), NOW).testimony == set()


def test_only_a_zones_replacements_are_paced():
    assert judge(facts("c1", "c2", overdue=True), NOW).turns == {"c1": NOW, "c2": NOW + 2}
    assert judge(facts("c1", overdue=True), NOW).turns == {}


@pytest.mark.parametrize(
    ("node", "counted"),
    [
        ({"ready": True, "draining": True}, True),
        ({"ready_since": NOW - 60}, True),
        ({"ready_since": NOW - 61}, False),
        ({"ready": True, "powered_off": True}, False),
        ({"ready": True, "being_deleted": True}, False),
    ],
)
def test_which_nodes_count_towards_the_brake(node, counted):
    assert counts(Node("n", **node), NOW) is counted


@pytest.mark.parametrize(("duration", "gap"), [(40, 10.5), (20, 5.3)])
def test_the_allowed_gap_follows_the_lease(duration, gap):
    assert allowed_gap(duration) == pytest.approx(gap)


@pytest.mark.parametrize("size", [3, 6, 10, 99, 500, 5000])
def test_simulated_clusters(size):
    chance = random.Random(size)
    names = [f"n{number}" for number in range(size)]
    zones = {name: "abc"[number % 3] for number, name in enumerate(names)}
    others = names[1:]

    def acted_on(lost):
        given = facts(*lost, zones=zones, home="n0", overdue=True)
        shuffled = replace(
            given,
            zones={name: zones[name] for name in chance.sample(names, size)},
            losses={name: given.losses[name] for name in chance.sample(lost, len(lost))},
        )
        verdict = judge(given, NOW)
        assert verdict == judge(shuffled, NOW)
        return {name for name, state in verdict.states.items() if state.is_gone}

    for _ in range(20):
        few = chance.sample(others, chance.randint(1, max(size // 5, 1)))
        assert acted_on(few) == set(few)
        # The first two are in different zones, and in a large cluster so are a great many more.
        many = [*others[:2], *chance.sample(others[2:], chance.randint(max(size // 5 - 1, 0), size - 3))]
        assert acted_on(many) == set()
    zone = [name for name in names if zones[name] == "b"]
    assert acted_on(zone) == set(zone)
