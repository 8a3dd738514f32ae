"""Which nodes are lost: one verdict for the whole cluster, from one replica's facts.

Traffic moves when two witnesses on different nodes have lost a node. Pods are replaced when its lease is
overdue as well. Wide silence is more likely the network's fault or our own, so it brakes both steps, unless
it is confined to one zone. All times are on the replica's own monotonic clock.
"""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum

from steadypod.model.nodes import Node

ZONE_PACE_SECONDS = 2
"""In a zone's loss, the time between the replacements of one node and of the next."""
PRESENT_SECONDS = 10
"""A witness that was not heard for this long before a loss had gone for some other reason."""
_ANSWER_SECONDS = 0.5
"""A witness that is well answers at once when another has lost a node, and then four times a second."""
_CURRENT_SECONDS = 1.5
_CALM_SECONDS = 3
"""Nodes do not all answer again at the same instant, and the last must not pass for a lone loss."""
_LONG_NOT_READY_SECONDS = 60
_MOST_SILENT_SHARE = 1 / 5
_STRAY_SHARE = 1 / 100
_RENEWALS_PER_LEASE = 4
_KUBELET_JITTER = 1.04
_DELIVERY_SECONDS = 0.1


class NodeState(StrEnum):
    ALIVE = "alive"
    """It has renewed its lease on time, and since it was last lost."""
    ANSWERS = "answers"
    """Its kubelet has taken a connection. The lease can be some seconds behind."""
    UNSURE = "unsure"
    LOST = "lost"
    """Two witnesses have lost it, which is enough to move its traffic."""
    SILENT = "silent"
    """Its lease is overdue as well, which is enough to replace its pods."""
    WIDESPREAD = "widespread"

    @property
    def is_gone(self) -> bool:
        return self in (NodeState.LOST, NodeState.SILENT)

    @property
    def is_back(self) -> bool:
        return self in (NodeState.ALIVE, NodeState.ANSWERS)


@dataclass(frozen=True)
class Loss:
    """A Ready node that used to answer, and of which neither the kubelet nor a pod does now."""

    since: float
    tried_at: float
    """When the latest attempt began."""
    overdue_at: float | None = None
    """When a fresh read showed its lease to be overdue."""


@dataclass(frozen=True)
class Witness:
    """Another replica of the operator."""

    node: str
    heard_at: float
    lost: Set[str] = frozenset()


@dataclass(frozen=True)
class Facts:
    zones: Mapping[str, str]
    """The nodes that count towards the brake, each with its zone or ""."""
    unanswered: Set[str] = frozenset()
    """Those whose kubelet does not answer."""
    doubted: Set[str] = frozenset()
    """Those that have missed a keepalive probe. Nodes that fail together are confirmed a second apart."""
    losses: Mapping[str, Loss] = field(default_factory=dict)
    home: Node = field(default_factory=lambda: Node(""))
    """This replica's node."""
    witnesses: Sequence[Witness] = ()
    heard_at: float = -math.inf
    """When this replica last heard itself through the API server, as it would have heard the others."""
    asked_at: Mapping[str, float] = field(default_factory=dict)
    """For each node in its testimony, when it first heard itself say so."""
    braked_at: float = -math.inf


@dataclass(frozen=True)
class ClusterVerdict:
    states: Mapping[str, NodeState] = field(default_factory=dict)
    """One for each loss."""
    testimony: frozenset[str] = frozenset()
    """The nodes that this replica tells the others it has lost."""
    turns: Mapping[str, float] = field(default_factory=dict)
    """In a zone's loss, when each silent node's pods may be replaced."""
    braked: bool = False


def allowed_gap(lease_duration_seconds: float) -> float:
    """The longest that a healthy kubelet leaves between two renewals."""
    return lease_duration_seconds / _RENEWALS_PER_LEASE * _KUBELET_JITTER + _DELIVERY_SECONDS


def counts(node: Node, unix_time: float) -> bool:
    """Whether a node's silence says anything about the network's health."""
    is_long_gone = not node.ready and unix_time > node.ready_since + _LONG_NOT_READY_SECONDS
    return not (is_long_gone or node.powered_off or node.being_deleted)


def judge(facts: Facts, now: float) -> ClusterVerdict:
    unanswered = facts.unanswered & facts.zones.keys()
    if _is_braking(facts, unanswered):
        return ClusterVerdict(dict.fromkeys(facts.losses, NodeState.WIDESPREAD), braked=True)
    states = dict.fromkeys(facts.losses, NodeState.UNSURE)
    troubled = unanswered | (facts.doubted & facts.zones.keys())
    if _is_braking(facts, troubled):
        return ClusterVerdict(states)

    zone = _lost_zone(facts, troubled) if _is_wide(facts, troubled) else None
    lost = frozenset(
        name
        for name, loss in facts.losses.items()
        if loss.tried_at >= facts.braked_at + _CALM_SECONDS
        and zone in (None, facts.zones.get(name))
        and name != facts.home.name
    )
    # A replica that speaks from a node proves it alive. Our testimony stands, so that it keeps speaking.
    absent = lost - {each.node for each in facts.witnesses if now < each.heard_at + _CURRENT_SECONDS}
    overdue = {name: at for name in absent if (at := facts.losses[name].overdue_at) is not None}
    for name in absent:
        if name in overdue:
            states[name] = NodeState.SILENT
        elif any(_agrees(facts, each, name, zone, now) for each in facts.witnesses):
            states[name] = NodeState.LOST
    return ClusterVerdict(states, lost, _turns(overdue) if zone else {})


def _is_wide(facts: Facts, troubled: Set[str]) -> bool:
    return len(troubled) > max(1, len(facts.zones) * _MOST_SILENT_SHARE)


def _is_braking(facts: Facts, troubled: Set[str]) -> bool:
    reaches_none = len(troubled) == len(facts.zones)
    return reaches_none or (_is_wide(facts, troubled) and not _lost_zone(facts, troubled))


def _lost_zone(facts: Facts, troubled: Set[str]) -> str | None:
    """The one zone that holds the trouble, seen from outside. A large cluster always has a few strays."""
    zones = [facts.zones[name] for name in troubled]
    zone = max(sorted(set(zones)), key=zones.count)
    elsewhere = sum(each != zone for each in facts.zones.values())
    is_confined = len(zones) - zones.count(zone) <= elsewhere * _STRAY_SHARE
    return zone if zone and zone != facts.home.zone and elsewhere and is_confined else None


def _agrees(facts: Facts, witness: Witness, name: str, zone: str | None, now: float) -> bool:
    is_there = witness.node == name or (zone is not None and facts.zones.get(witness.node) == zone)
    if not is_there:
        is_current = now < witness.heard_at + _CURRENT_SECONDS
        return is_current and witness.node != facts.home.name and name in witness.lost
    # It has fallen silent with its node.
    loss, asked_at = facts.losses.get(witness.node), facts.asked_at.get(witness.node, math.inf)
    return (
        loss is not None
        and witness.heard_at > loss.since - PRESENT_SECONDS
        and facts.heard_at > max(witness.heard_at, asked_at) + _ANSWER_SECONDS
    )


def _turns(overdue: Mapping[str, float]) -> dict[str, float]:
    turns, turn = {}, -math.inf
    for at, name in sorted((at, name) for name, at in overdue.items()):
        turns[name] = turn = max(at, turn + ZONE_PACE_SECONDS)
    return turns
