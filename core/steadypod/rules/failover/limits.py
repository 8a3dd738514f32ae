"""Says why a node gets no fast failover, since from outside that looks like nothing happening."""

from collections.abc import Iterator

from steadypod.kube.objects import Json
from steadypod.model.decisions import Decision, Subject, Why, decide
from steadypod.model.nodes import Node
from steadypod.model.reasons import Reason
from steadypod.rules.failover.silent_node import RULE
from steadypod.rules.failover.verdict import NodeState


def explain(obj: Json, state: NodeState, *, out_of_reach: bool) -> Iterator[Decision]:
    node, subject = Node.of(obj), Subject.of(obj)
    summary = f"Failover from node {node.name} waits until Kubernetes marks the node"
    if out_of_reach:
        port = "{}:{}".format(*node.kubelet) if node.kubelet else "no InternalIP"
        why = Why(
            f"the operator cannot reach its kubelet ({port})", "let the operator's pods connect to that port"
        )
        yield decide(RULE, Reason.FAST_FAILOVER_OFF, summary, subject, why=why)
    if state is NodeState.WIDESPREAD:
        why = Why(
            "more than a fifth of all nodes are silent, and not in one other zone, so the fault is more "
            "likely the network's"
        )
        yield decide(RULE, Reason.MANY_NODES_SILENT, summary, subject, why=why)
