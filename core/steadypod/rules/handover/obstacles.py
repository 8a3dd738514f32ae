"""What stands in the way of a handover."""

from steadypod.kube.objects import Json
from steadypod.model.decisions import Why
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import REVISION_KINDS
from steadypod.rules.handover import record


def obstacle(snapshot: Snapshot, pod: Json) -> Why | None:
    """Why this pod cannot be handed over; None if it can."""
    if exclusive := snapshot.context.exclusive_because(pod):
        return Why(f"a second copy may not be safe, as {exclusive}")
    if snapshot.workload.kind not in REVISION_KINDS:
        return Why(f"the pods of a bare {snapshot.workload.kind} have no other owner to go to")
    if not (record.is_released(pod) or snapshot.revision_of(pod)):
        return Why(f"it belongs to no {REVISION_KINDS[snapshot.workload.kind]} that would replace it")
    return None
