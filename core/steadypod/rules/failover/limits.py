"""Says why a node gets no fast failover, since from outside that looks like nothing happening."""

from steadypod.kube.objects import Json
from steadypod.model.decisions import Decision, Subject
from steadypod.model.nodes import Node
from steadypod.rules.failover.silent_node import RULE
from steadypod.rules.failover.verdict import NodeState

_FALLBACK = "Failover falls back on the pods' tolerations."


def explain(obj: Json, state: NodeState, *, out_of_reach: bool) -> list[Decision]:
    node, notes = Node.of(obj), {}
    if out_of_reach:
        port = "{}:{}".format(*node.kubelet) if node.kubelet else "no InternalIP"
        notes["FastFailoverOff"] = (
            f"Fast failover is off for node {node.name}: the operator cannot reach its kubelet ({port}). "
            f"{_FALLBACK} To turn it on, let the operator's pods connect to that port."
        )
    if state is NodeState.WIDESPREAD:
        notes["ManyNodesSilent"] = (
            f"Not acting on node {node.name}: more than a fifth of all nodes are silent, so the fault is "
            f"more likely the network's or the API server's. {_FALLBACK}"
        )
    return [Decision(RULE, reason, text, Subject.of(obj), warning=True) for reason, text in notes.items()]
