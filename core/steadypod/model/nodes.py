"""A node, reduced to what the rules need to know."""

from dataclasses import dataclass

from steadypod import marks
from steadypod.kube.objects import (
    Json,
    condition_of,
    dig,
    is_terminating,
    labels_of,
    name_of,
    parse_time,
    uid_of,
)
from steadypod.model.workloads import NODE_FAILURE_TAINTS

KUBELET_PORT = 10250
_ZONE_LABEL = "topology.kubernetes.io/zone"

# Autoscalers taint the nodes they are about to empty, rather than cordon them.
_CLUSTER_AUTOSCALER_TAINT = "ToBeDeletedByClusterAutoscaler"
_DRAIN_TAINTS = frozenset({_CLUSTER_AUTOSCALER_TAINT, "karpenter.sh/disrupted", "karpenter.sh/disruption"})
_POWERED_OFF_TAINTS = frozenset(
    {"node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown"}
)
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "spot",
    "node.kubernetes.io/lifecycle": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "kubernetes.azure.com/priority": "spot",
    "node-role.kubernetes.io/spot-worker": "true",
    "machine.openshift.io/interruptible-instance": "",
}
_AWS_NOTICE_SECONDS = 120
_SHORTEST_NOTICE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    uid: str = ""
    ready: bool = False
    zone: str = ""
    being_deleted: bool = False
    draining: bool = False
    drain_times_out: bool = False
    """Cluster Autoscaler calls a node drain off when one eviction has been refused for two minutes."""
    notice_seconds: int | None = None
    """For a spot node: how long before taking it away its provider says so."""
    powered_off: bool = False
    """Whether a person or the cloud provider has confirmed that the machine is off."""
    kubelet: tuple[str, int] | None = None
    replace_from: float | None = None
    """Set while the node carries our taint: the time from which its pods may be replaced."""
    silent: bool = False
    """Whether this process has itself found it lost or silent. A taint alone may be out of date."""
    answers: bool = False
    """Whether this process has a sign of life from it. Kubernetes shows a dead node as Ready for 50 s."""
    ready_since: float = 0
    """When Kubernetes last changed its mind about the node's readiness."""
    shunned: bool = False
    """Whether Kubernetes itself keeps new pods off it, as not ready or unreachable."""
    failed_at: float | None = None
    """Set while its pods' tolerations run: when they began to."""

    @property
    def tainted(self) -> bool:
        return self.replace_from is not None

    @property
    def healthy(self) -> bool:
        return self.ready and not self.tainted and not self.silent and self.failed_at is None

    @property
    def stays(self) -> bool:
        """Whether pods on it can be counted on."""
        return self.healthy and not self.draining

    @classmethod
    def of(cls, obj: Json) -> Node:
        taints = {taint["key"]: taint.get("value") or "" for taint in taints_of(obj)}
        addresses = dig(obj, "status", "addresses") or ()
        address = next((each["address"] for each in addresses if each["type"] == "InternalIP"), None)
        port = dig(obj, "status", "daemonEndpoints", "kubeletEndpoint", "Port") or KUBELET_PORT
        failures = [taint for taint in taints_of(obj) if taint["key"] in NODE_FAILURE_TAINTS]
        evicting = [
            parse_time(each.get("timeAdded")) for each in failures if each.get("effect") == "NoExecute"
        ]
        readiness = condition_of(obj, "Ready")
        ours = next((taints[key] for key in marks.SILENT_KEYS if key in taints), None)
        being_deleted = is_terminating(obj) or not _DRAIN_TAINTS.isdisjoint(taints)
        return cls(
            name=name_of(obj),
            uid=uid_of(obj),
            ready=readiness.get("status") == "True",
            ready_since=parse_time(readiness.get("lastTransitionTime")),
            zone=labels_of(obj).get(_ZONE_LABEL, ""),
            being_deleted=being_deleted,
            shunned=bool(failures),
            failed_at=min(evicting, default=None),
            draining=bool(dig(obj, "spec", "unschedulable")) or not _DRAIN_TAINTS.isdisjoint(taints),
            drain_times_out=_CLUSTER_AUTOSCALER_TAINT in taints,
            notice_seconds=_notice_seconds(obj),
            powered_off=not _POWERED_OFF_TAINTS.isdisjoint(taints),
            kubelet=(address, port) if address else None,
            replace_from=None if ours is None else float(ours if ours.isdigit() else 0),
        )


def taints_of(node: Json) -> list[Json]:
    return dig(node, "spec", "taints") or []


def _notice_seconds(node: Json) -> int | None:
    labels = labels_of(node)
    if not any(key in labels and labels[key].lower() == value for key, value in _SPOT_LABELS.items()):
        return None
    on_aws = "eks.amazonaws.com/capacityType" in labels or (dig(node, "spec", "providerID") or "").startswith(
        "aws:"
    )
    return _AWS_NOTICE_SECONDS if on_aws else _SHORTEST_NOTICE_SECONDS
