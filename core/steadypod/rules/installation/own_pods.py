"""Keep steadypod's own replicas apart, and their budgets from blocking a node drain for ever."""

from collections.abc import Iterator, Mapping

from steadypod import marks
from steadypod.kube.objects import Json, created_at, labels_of, name_of, uid_of
from steadypod.kube.placement import is_unschedulable, tolerates_taint
from steadypod.kube.pods import is_live, is_ready, node_name
from steadypod.model.decisions import Decision, Evict, Patch, Subject, decide
from steadypod.model.nodes import Node, taints_of
from steadypod.model.reasons import Reason

RULE = "installation"
_PARTS = ("operator", "webhook")
# The scheduler may see a reason that we do not, and then this is the pace at which we try again.
_SETTLED_SECONDS = 30


def part_of(pod: Json) -> str:
    return labels_of(pod).get("app.kubernetes.io/component", "")


def budget_changes(pods: list[Json], nodes: Mapping[str, Node]) -> Iterator[Decision]:
    """A budget keeps one replica until the other has moved. With nowhere to move to, that is for ever."""
    live = list(filter(is_live, pods))
    nowhere_to_go = any(map(is_unschedulable, live))
    for pod in live:
        node, is_out = nodes.get(node_name(pod)), marks.UNBUDGETED in labels_of(pod)
        in_the_way = nowhere_to_go and node is not None and node.draining
        if in_the_way != is_out:
            patch = Patch(pod, {"metadata": {"labels": {marks.UNBUDGETED: "true" if in_the_way else None}}})
            summary = f"Putting pod {name_of(pod)} back under its disruption budget"
            if in_the_way:
                summary = f"Letting pod {name_of(pod)} be evicted, since no node has room for another replica"
            yield decide(RULE, Reason.BUDGET_CHANGED, summary, Subject.of(pod), patch)


def crowded(pods: list[Json], leader: str, now: float) -> Json | None:
    """A replica that shares its node with all of its peers, where node drains have left them."""
    for part in _PARTS:
        peers = [pod for pod in pods if part_of(pod) == part and is_live(pod)]
        settled = all(is_ready(pod) and now > created_at(pod) + _SETTLED_SECONDS for pod in peers)
        if len(peers) > 1 and settled and len(set(map(node_name, peers))) == 1:
            return next(pod for pod in peers if name_of(pod) != leader)
    return None


def parting(pod: Json, candidates: list[Json]) -> Decision | None:
    """`candidates` are nodes that the pod's selector allows. Its spread constraint then takes it to one."""
    if not any(_has_a_place(obj, pod) for obj in candidates):
        return None
    summary = f"Evicting pod {name_of(pod)}, so that it moves to another node"
    why = f"all replicas of the {part_of(pod)} are on node {node_name(pod)}"
    return decide(
        RULE, Reason.REPLICAS_PARTED, summary, Subject.of(pod), Evict(pod), why=why, topic=uid_of(pod)
    )


def _has_a_place(obj: Json, pod: Json) -> bool:
    node = Node.of(obj)
    repelling = (taint for taint in taints_of(obj) if taint["effect"] != "PreferNoSchedule")
    return (
        node.name != node_name(pod) and node.stays and all(tolerates_taint(pod, each) for each in repelling)
    )
