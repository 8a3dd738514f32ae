"""Taking a pod on a silent node out of its Services, and putting it back."""

from steadypod import marks
from steadypod.kube.objects import Json, condition_of, dig
from steadypod.kube.pods import is_ready, ready_since, with_readiness
from steadypod.model.decisions import Patch
from steadypod.model.nodes import Node

# AWS's load balancer controller reads only the second.
_CONDITIONS = ("Ready", "ContainersReady")


def not_ready(pod: Json, now: float) -> Patch:
    why = {"reason": marks.NOT_READY_REASON, "message": "steadypod found the node silent"}
    true = [each for each in _CONDITIONS if condition_of(pod, each).get("status") == "True"]
    return _set(pod, now, {"status": "False"} | why, true)


def ready_again(pod: Json, node: Node, now: float) -> Patch | None:
    """The kubelet would take up to 18 s. Once Kubernetes has marked the node too, the kubelet decides."""
    is_back = node.ready and node.answers and node.ready_since <= ready_since(pod)
    if not (is_withdrawn(pod) and is_back and kubelet_says_ready(pod)):
        return None
    return _set(pod, now, {"status": "True"}, [each for each in _CONDITIONS if _is_ours(pod, each)])


def is_withdrawn(pod: Json) -> bool:
    return _is_ours(pod, "Ready")


def kubelet_says_ready(pod: Json) -> bool:
    """Whether it would be ready if nobody had marked it not ready on its node's behalf."""
    gates = (gate["conditionType"] for gate in pod["spec"].get("readinessGates") or ())
    return is_ready(pod) or all(
        condition_of(pod, each).get("status") == "True" or _is_ours(pod, each)
        for each in ("ContainersReady", *gates)
    )


def addresses_of(pod: Json) -> list[str]:
    """As ADDRESS, or as ADDRESS/PORT for a pod that shares its node's address with others."""
    addresses = [each["ip"] for each in dig(pod, "status", "podIPs") or ()]
    if not pod["spec"].get("hostNetwork"):
        return addresses
    ports = [port["containerPort"] for each in pod["spec"]["containers"] for port in each.get("ports") or ()]
    return [f"{address}/{port}" for address in addresses for port in ports]


def _is_ours(pod: Json, kind: str) -> bool:
    condition = condition_of(pod, kind)
    return condition.get("status") == "False" and condition.get("reason") == marks.NOT_READY_REASON


def _set(pod: Json, now: float, fields: Json, kinds: list[str]) -> Patch:
    return Patch(pod, {"status": {"conditions": with_readiness(pod, now, fields, kinds)}}, "status")
