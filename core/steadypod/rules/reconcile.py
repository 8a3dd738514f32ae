"""All that should happen to one workload now."""

from dataclasses import replace

from steadypod.kube.objects import dig, is_terminating
from steadypod.kube.pods import node_name
from steadypod.model.decisions import Plan
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.cleanup import dead_pods, quota, stuck_pods
from steadypod.rules.coverage import revisions, running_pods
from steadypod.rules.failover import postponement, stranded_pods
from steadypod.rules.guarded_stop import start
from steadypod.rules.handover import crashloops, machine

# Most urgent first: a plan is cut short when one of its writes meets a newer version.
_RULES = (
    stranded_pods.apply,
    postponement.apply,
    machine.apply,
    stuck_pods.apply,
    dead_pods.apply,
    quota.apply,
    crashloops.apply,
    running_pods.apply,
)
# A pod's deletion and a node's taints do not always show in the workload's status.
_DEAD_NODE_POLL_SECONDS = 10
_COLLECTOR_FINALIZERS = {"foregroundDeletion", "orphan"}


def reconcile(snapshot: Snapshot, now: float) -> Plan:
    plan = Plan()
    settings = snapshot.settings
    if is_terminating(snapshot.obj):
        # The garbage collector has it, unless another's finalizer keeps it waiting.
        if set(dig(snapshot.obj, "metadata", "finalizers") or ()) - _COLLECTOR_FINALIZERS:
            machine.settle(snapshot, plan, f"its {snapshot.workload.kind} is being deleted")
        return plan

    if settings.enabled:
        for rule in _RULES:
            if not (settings.dry_run and rule is machine.apply):
                rule(snapshot, now, plan)
        start.guard_own_removals(snapshot, now, plan)
        if _is_leaving_a_dead_node(snapshot):
            plan.look_again(_DEAD_NODE_POLL_SECONDS)
    if settings.dry_run:
        plan.decisions = [replace(each, dry_run=bool(each.writes)) for each in plan.decisions]
    # Our own marks are cleared for real, whatever has switched us off.
    if settings.dry_run or not settings.enabled:
        machine.settle(snapshot, plan, "steadypod is paused or switched off for this workload")
    if not settings.dry_run:
        running_pods.restore(snapshot, plan)
    revisions.apply(snapshot, plan)
    for problem in snapshot.context.resolved.problems:
        plan.add(snapshot.decide("settings", Reason.BAD_SETTING, problem.summary, why=problem.fix))
    return plan


def _is_leaving_a_dead_node(snapshot: Snapshot) -> bool:
    # Terminating pods and DaemonSets' stay on a dead node for ever, and a large cluster always has one.
    stays = snapshot.workload.kind == "DaemonSet"
    unwell = {name for name, node in snapshot.nodes.items() if not node.healthy}
    return any(
        stuck_pods.blocks(snapshot, pod) if is_terminating(pod) else not stays
        for pod in snapshot.pods
        if node_name(pod) in unwell
    )
