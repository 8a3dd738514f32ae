"""Pods that stay Terminating because their node is dead."""

from steadypod.kube.objects import Json, dig, name_of, parse_time, uid_of
from steadypod.kube.pods import claim_names, delete_command, is_dead
from steadypod.model.context import Context
from steadypod.model.decisions import Delete, Plan, Why
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.cleanup.dead_pods import holds_up_recreate

RULE = "stuck"


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    for pod in snapshot.our_pods:
        node = snapshot.node_of(pod)
        deletion = dig(pod, "metadata", "deletionTimestamp")
        # Kubernetes itself removes the pods of a node that no longer exists.
        if not deletion or node.ready or node.name not in snapshot.nodes:
            continue
        if (left := parse_time(deletion) - now) > 0:
            plan.look_again(left)
            continue

        stuck = f"{name_of(pod)} is stuck Terminating on node {node.name}, which is not Ready"
        if dig(pod, "metadata", "deletionGracePeriodSeconds") == 0:
            finalizers = ", ".join(dig(pod, "metadata", "finalizers") or ())
            if finalizers and not is_dead(pod) and (blocked := blocks(snapshot, pod)):
                why = f"only its finalizers keep it ({finalizers})"
                plan.add(
                    snapshot.decide(RULE, Reason.POD_STUCK, f"Pod {stuck}, and blocks {blocked}", why=why)
                )
        elif node.powered_off or snapshot.settings.force_delete:
            licence = "a taint says that the machine is off" if node.powered_off else "force-delete allows it"
            summary, force = f"Force-deleting a pod, since {stuck}", Delete(pod, force=True)
            plan.add(
                snapshot.decide(
                    RULE, Reason.POD_FORCE_DELETED, summary, force, why=licence, topic=uid_of(pod)
                )
            )
        elif blocked := blocks(snapshot, pod):
            plan.add(
                snapshot.decide(RULE, Reason.POD_STUCK, f"Pod {stuck}, and blocks {blocked}", why=advice(pod))
            )


def blocks(snapshot: Snapshot, pod: Json) -> str | None:
    """What has to wait until a terminating pod is gone."""
    if snapshot.recreate_is_waiting and holds_up_recreate(pod):
        return "the Recreate rollout"
    return blocks_its_successor(snapshot.context, pod)


def blocks_its_successor(context: Context, pod: Json) -> str | None:
    if context.workload and context.workload.kind == "StatefulSet":
        return "its replacement"
    if not context.shared_claims.issuperset(claim_names(pod)):
        return "its volume from moving to another node"
    return None


def advice(pod: Json) -> Why:
    command = f"{delete_command(pod)} --force --grace-period=0"
    return Why("it may still be running", "once you know that the machine is off, run", command)
