"""What stands in the way of a handover."""

from steadypod.kube.objects import Json, labels_of, name_of
from steadypod.kube.selectors import requirements_of, selects
from steadypod.model.decisions import Why
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import selector_of
from steadypod.rules.handover import record
from steadypod.rules.handover.record import HASH_LABEL


def obstacle(snapshot: Snapshot, pod: Json) -> Why | None:
    """Why this pod cannot be handed over; None if it can."""
    if exclusive := snapshot.context.exclusive_because(pod):
        return Why(f"a second copy may not be safe, as {exclusive}")
    if snapshot.workload.kind != "Deployment":
        return Why("only the pods of Deployments are handed over")
    if record.is_released(pod):
        return None
    replica_set = snapshot.revision_of(pod)
    if (
        replica_set is None
        or not _uses_hash(selector_of(replica_set))
        or HASH_LABEL not in labels_of(replica_set)
    ):
        return Why(f"its ReplicaSet does not select on {HASH_LABEL}", "restart the Deployment")
    labels = labels_of(pod)
    unhashed = {key: value for key, value in labels.items() if key != HASH_LABEL}
    for neighbour in (snapshot.obj, *snapshot.neighbours):
        if any(selects(each, labels) != selects(each, unhashed) for each in _pod_selectors(neighbour)):
            cause = f"{neighbour['kind']} {name_of(neighbour)} selects on {HASH_LABEL}"
            return Why(cause, "select on other labels")
    return None


def _uses_hash(selector: Json) -> bool:
    return any(each["key"] == HASH_LABEL for each in requirements_of(selector))


def _pod_selectors(obj: Json) -> list[Json | None]:
    if obj["kind"] != "NetworkPolicy":
        return [selector_of(obj)]
    spec = obj["spec"]
    peers = [
        peer
        for direction, side in (("ingress", "from"), ("egress", "to"))
        for rule in spec.get(direction) or ()
        for peer in rule.get(side) or ()
    ]
    return [each.get("podSelector") for each in (spec, *peers)]
