"""Where a pod may be scheduled, as far as its own spec says."""

from steadypod.kube.objects import Json, condition_of, dig, labels_of, name_of
from steadypod.kube.pods import tolerates
from steadypod.kube.selectors import selects

HOSTNAME = "kubernetes.io/hostname"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_ON_MOST_NODES = {"kubernetes.io/os", "kubernetes.io/arch"}


def is_pinned(pod: Json) -> bool:
    """Whether its node selector or affinity names a single node."""
    named = set(map(_only_node, _node_terms(pod)))
    return HOSTNAME in (pod["spec"].get("nodeSelector") or ()) or (len(named) == 1 and None not in named)


def is_confined(pod: Json) -> bool:
    """Whether it asks for particular nodes, of which there may be only one."""
    keys = {each.get("key") for term in _node_terms(pod) for each in _requirements(term)}
    return bool(keys.union(pod["spec"].get("nodeSelector") or ()) - _ON_MOST_NODES)


def is_unschedulable(pod: Json) -> bool:
    return condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"


def repelled_within(pending: Json, pod: Json) -> set[str]:
    """The topology keys within which the pending pod cannot be placed beside the other."""
    terms = dig(pending, "spec", "affinity", "podAntiAffinity", _REQUIRED) or ()
    keys = {term["topologyKey"] for term in terms if selects(term.get("labelSelector"), labels_of(pod))}
    return keys | {HOSTNAME} if _host_ports(pending) & _host_ports(pod) else keys


def tolerates_taint(pod: Json, taint: Json) -> bool:
    return any(
        tolerates(each, taint["key"], taint["effect"])
        and (each.get("operator") == "Exists" or each.get("value") == taint.get("value"))
        for each in pod["spec"].get("tolerations") or ()
    )


def fits(pod: Json, node: Json) -> bool:
    """Whether the node takes new pods, and this pod's selector, affinity and tolerations allow it."""
    labels, terms = labels_of(node) | {"metadata.name": name_of(node)}, _node_terms(pod)
    barriers = (each for each in dig(node, "spec", "taints") or () if each["effect"] != "PreferNoSchedule")
    return (
        selects({"matchLabels": pod["spec"].get("nodeSelector")}, labels)
        and (not terms or any(selects({"matchExpressions": _requirements(each)}, labels) for each in terms))
        and all(tolerates_taint(pod, each) for each in barriers)
    )


def _node_terms(pod: Json) -> list[Json]:
    return dig(pod, "spec", "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms") or []


def _requirements(term: Json) -> list[Json]:
    return [*(term.get("matchExpressions") or ()), *(term.get("matchFields") or ())]


def _only_node(term: Json) -> str | None:
    for each in _requirements(term):
        match each:
            case {"key": "kubernetes.io/hostname" | "metadata.name", "operator": "In", "values": [str(name)]}:
                return name
    return None


def _host_ports(pod: Json) -> set[int]:
    ports = (port for container in pod["spec"]["containers"] for port in container.get("ports") or ())
    return {port["hostPort"] for port in ports if port.get("hostPort")}
