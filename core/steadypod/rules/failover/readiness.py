"""Taking a pod on a silent node out of its Services, and putting it back."""

from steadypod import marks
from steadypod.kube.objects import Json, condition_of
from steadypod.kube.pods import is_ready, kubelet_says_ready, ready_since, with_readiness
from steadypod.model.decisions import Patch
from steadypod.model.nodes import Node


def not_ready(pod: Json, now: float) -> Patch:
    why = {"reason": marks.NOT_READY_REASON, "message": "steadypod found the node silent"}
    return _set(pod, now, {"status": "False"} | why)


def ready_again(pod: Json, node: Node, now: float) -> Patch | None:
    """The kubelet would take up to 18 s. Once Kubernetes has marked the node too, the kubelet decides."""
    is_ours = not is_ready(pod) and condition_of(pod, "Ready").get("reason") == marks.NOT_READY_REASON
    is_back = node.ready and (node.answers or node.healthy) and node.ready_since <= ready_since(pod)
    return _set(pod, now, {"status": "True"}) if is_ours and is_back and kubelet_says_ready(pod) else None


def _set(pod: Json, now: float, fields: Json) -> Patch:
    return Patch(pod, {"status": {"conditions": with_readiness(pod, now, fields)}}, "status")
