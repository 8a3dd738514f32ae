"""The writes of a handover. Each is one patch, so no crash can leave a pod half moved."""

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, controller_of, controller_uid, labels_of, name_of, owners_of, uid_of
from steadypod.model.decisions import Patch, Plan
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import record
from steadypod.rules.handover.record import HASH_LABEL, Cause, Handover, Stage


def begin(snapshot: Snapshot, pod: Json, cause: Cause, now: float, seconds: float) -> Handover:
    node = snapshot.node_of(pod)
    return Handover(
        pod=uid_of(pod),
        deployment=snapshot.workload.key.name,
        kind=snapshot.workload.kind,
        hash=(labels_of(pod) | record.lost_labels(pod)).get(HASH_LABEL, ""),
        cause=cause,
        stage=Stage.RELEASED if record.is_released(pod) else Stage.STAMPED,
        since=now,
        deadline=now + seconds,
        draining=node.draining,
        outlasts_drain=node.drain_times_out,
    )


def mark(pod: Json, handover: Handover | None) -> Patch:
    return Patch(pod, {"metadata": record.metadata(handover)})


def release(snapshot: Snapshot, pod: Json, handover: Handover) -> Patch:
    """Change its controller alone. Under the workload, selectors, budgets and garbage collection all hold."""
    return _move(pod, _controller(snapshot.obj), handover.at(Stage.RELEASED))


def hand_back(pod: Json, revision: Json, handover: Handover | None) -> Patch:
    return _move(pod, _controller(revision) | {"blockOwnerDeletion": True}, handover)


def disown(pod: Json) -> Patch:
    """Leave the pod without a controller, as Kubernetes does with one that its workload no longer selects.

    The workload stays a plain owner: it may just have been deleted, and must then take the pod along.
    """
    handover = record.read(pod)
    orphaned = handover and handover.stage is Stage.RELEASED and not controller_of(pod)
    if not (orphaned or record.is_released(pod)):
        return mark(pod, None)
    metadata = record.metadata(None)
    metadata["labels"] |= record.lost_labels(pod)
    metadata["ownerReferences"] = [
        each | {"controller": False} if each.get("controller") else each for each in owners_of(pod)
    ]
    return Patch(pod, {"metadata": metadata})


def planned(plan: Plan) -> dict[str, str | None]:
    """The pods that the plan already gives a new controller, and that controller, by their UIDs."""
    return {
        uid_of(write.obj): controller_uid(write.changes)
        for decision in plan.decisions
        for write in decision.writes
        if isinstance(write, Patch) and owners_of(write.changes)
    }


def give_to(pod: Json, owner: Json) -> Patch:
    """Change the pod's controller to the one in this reference, and nothing else."""
    controller = {key: owner[key] for key in ("apiVersion", "kind", "name", "uid", "controller")}
    return Patch(pod, {"metadata": {"ownerReferences": _owners_with(pod, controller)}})


def _controller(owner: Json) -> Json:
    identity = {"kind": owner["kind"], "name": name_of(owner), "uid": uid_of(owner)}
    return {"apiVersion": API_VERSIONS[owner["kind"]], **identity, "controller": True}


def _move(pod: Json, controller: Json, handover: Handover | None) -> Patch:
    metadata = record.metadata(handover)
    metadata["labels"] |= record.lost_labels(pod)
    return Patch(pod, {"metadata": metadata | {"ownerReferences": _owners_with(pod, controller)}})


def _owners_with(pod: Json, controller: Json) -> list[Json]:
    others = (
        each for each in owners_of(pod) if not each.get("controller") and each["uid"] != controller["uid"]
    )
    return [controller, *others]
