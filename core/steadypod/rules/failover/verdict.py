"""When a node counts as silent. A late lease alone proves nothing, so it takes two witnesses."""

from dataclasses import dataclass
from enum import StrEnum

_RENEWALS_PER_LEASE = 4
_KUBELET_JITTER = 1.04
_DELIVERY_SECONDS = 0.1
_HICCUP_SECONDS = 5
_MOST_SILENT_SHARE = 1 / 5


class NodeState(StrEnum):
    ALIVE = "alive"
    """The node has renewed its lease."""
    SILENT = "silent"
    ANSWERS = "answers"
    """It was silent, and its kubelet takes connections again. The lease can be some seconds behind."""
    UNSURE = "unsure"
    WIDESPREAD = "widespread"
    """So many nodes are silent that the fault is more likely ours, the network's or a whole zone's."""


@dataclass(frozen=True)
class Evidence:
    """What was learned about a node whose lease is overdue."""

    used_to_answer: bool
    answers: bool
    """Whether its kubelet port accepted or refused a connection just now."""
    lease_unchanged: bool
    """Whether a fresh read, made after the probe, succeeded and showed no renewal."""
    peers_asked: int
    peers_unanswered: int
    overdue_nodes: int
    all_nodes: int


def allowed_gap(lease_duration_seconds: float) -> float:
    """The longest that a healthy kubelet leaves between two renewals."""
    return lease_duration_seconds / _RENEWALS_PER_LEASE * _KUBELET_JITTER + _DELIVERY_SECONDS


def before_probing(overdue_nodes: int, all_nodes: int) -> NodeState | None:
    """When the API server is down every lease is overdue, which is no reason to probe every node."""
    return NodeState.WIDESPREAD if _is_widespread(overdue_nodes, all_nodes) else None


def after_probing(
    before: NodeState, *, answers: bool, accepts: bool, overdue_seconds: float
) -> NodeState | None:
    # A refusal is not enough: a machine that has just rebooted refuses, and its pods are gone.
    if accepts and before in (NodeState.SILENT, NodeState.ANSWERS):
        return NodeState.ANSWERS
    # A slow watch makes many leases late at once, and reading each of them would only slow it further.
    return NodeState.UNSURE if answers and overdue_seconds < _HICCUP_SECONDS else None


def _is_widespread(silent_nodes: float, all_nodes: int) -> bool:
    return silent_nodes > 1 and silent_nodes > all_nodes * _MOST_SILENT_SHARE


def judge(evidence: Evidence) -> NodeState:
    if evidence.answers or not (
        evidence.used_to_answer and evidence.lease_unchanged and evidence.peers_asked
    ):
        return NodeState.UNSURE
    # Nodes that failed together go overdue up to a lease interval apart, but stop answering at once.
    unanswered = 1 + (evidence.all_nodes - 1) * evidence.peers_unanswered / evidence.peers_asked
    if _is_widespread(max(unanswered, evidence.overdue_nodes), evidence.all_nodes):
        return NodeState.WIDESPREAD
    return NodeState.SILENT
