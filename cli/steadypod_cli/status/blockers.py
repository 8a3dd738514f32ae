"""What holds up a rollout or a node drain right now."""

from collections import defaultdict
from collections.abc import Iterator

from steadypod.kube.exits import cause_of_death, last_exits
from steadypod.kube.objects import Json, condition_of, dig, is_terminating, name_of, parse_time, quoted
from steadypod.kube.pods import (
    delete_command,
    is_dead,
    is_live,
    is_ready,
    some_names,
    waiting_state,
)
from steadypod.model.decisions import capitalised
from steadypod.model.snapshot import Snapshot
from steadypod.rules.cleanup import stuck_pods
from steadypod.rules.handover.budgets import budget_trouble
from steadypod.rules.handover.replacement import creation_failure
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.terminal import Line, duration

_LONGEST_MESSAGE = 300


def of_rollout(snapshot: Snapshot, now: float) -> list[Line]:
    by_trouble: dict[Line, list[Json]] = defaultdict(list)
    for pod in snapshot.pods:
        if trouble := _trouble(snapshot, pod, now):
            by_trouble[trouble if isinstance(trouble, Line) else Line(trouble)].append(pod)
    of_pods = (Line(f"{some_names(pods)}: {why.prose}", why.command) for why, pods in by_trouble.items())
    return [*_of_workload(snapshot), *of_pods]


def of_drain(snapshot: Snapshot, profile: PodProfile) -> list[Line]:
    budgets = {name_of(each): each for pod in snapshot.live_pods for each in snapshot.budgets_of(pod)}
    if len(budgets) > 1:
        return [
            Line(f"Budgets {' and '.join(budgets)} overlap, and Kubernetes evicts no pod that is under two.")
        ]
    if troubles := list(filter(None, map(budget_trouble, budgets.values()))):
        return [Line(f"{each}. It allows no eviction.") for each in troubles]
    return [
        Line(
            f"Budget {name} allows no eviction now: {dig(budget, 'status', 'currentHealthy') or 0} healthy, "
            f"{dig(budget, 'status', 'desiredHealthy') or 0} required."
        )
        for name, budget in budgets.items()
        if not dig(budget, "status", "disruptionsAllowed") and not _a_handover_makes_room(budget, profile)
    ]


def _a_handover_makes_room(budget: Json, profile: PodProfile) -> bool:
    """It adds one healthy pod."""
    healthy, required = (dig(budget, "status", f"{each}Healthy") or 0 for each in ("current", "desired"))
    return profile.surges and healthy >= required


def _of_workload(snapshot: Snapshot) -> Iterator[Line]:
    obj, (kind, namespace, name) = snapshot.obj, snapshot.workload.key
    if dig(obj, "spec", "paused"):
        if kind == "Deployment":
            resume = f"kubectl rollout resume deploy/{name} -n {namespace}"
            yield Line("The Deployment is paused. To resume it, run:", resume)
        else:
            yield Line(f"The {kind} is paused.")
    if failure := creation_failure(snapshot):
        yield Line(f"New pods cannot be created: {_said(failure)}.")
    if condition_of(obj, "Progressing").get("reason") == "ProgressDeadlineExceeded":
        yield Line("The rollout has passed its progress deadline.")


def _trouble(snapshot: Snapshot, pod: Json, now: float) -> str | None:
    if is_terminating(pod):
        return _why_still_there(snapshot, pod, now)
    if is_dead(pod):
        if not snapshot.recreate_is_waiting:
            return None
        return Line(
            f"dead, which stalls the Recreate rollout ({cause_of_death(pod)}). steadypod deletes such a pod "
            "once the workload has opted in. To do it yourself, run:",
            delete_command(pod),
        )
    scheduled, node = condition_of(pod, "PodScheduled"), snapshot.node_of(pod)
    if scheduled.get("status") == "False":
        return f"cannot be scheduled: {_said(scheduled)}."
    if node.name in snapshot.nodes and not node.healthy:
        return f"on node {node.name}, which is {'silent' if node.ready else 'not Ready'}."
    if waiting := waiting_state(pod):
        crashing = waiting.get("reason") == "CrashLoopBackOff"
        return f"{waiting.get('reason')}: {'; '.join(last_exits(pod)[:1]) if crashing else _said(waiting)}."
    if is_live(pod) and not is_ready(pod):
        return "not ready." if dig(pod, "status", "phase") == "Running" else "not started yet."
    return None


def _why_still_there(snapshot: Snapshot, pod: Json, now: float) -> str | None:
    overdue = now - parse_time(pod["metadata"]["deletionTimestamp"])
    node, blocked = snapshot.node_of(pod), stuck_pods.blocks(snapshot, pod)
    if overdue < 0 or not blocked:
        waits = blocked and snapshot.recreate_is_waiting
        return "still stopping, and the Recreate rollout waits for that." if waits else None
    trouble = f"Terminating {duration(overdue)} past its grace period, which blocks {blocked}."
    if finalizers := dig(pod, "metadata", "finalizers"):
        return f"{trouble} Its finalizers are {', '.join(finalizers)}."
    if node.ready:
        return f"{trouble} See the kubelet's log on node {node.name}."
    cause, fix, command = stuck_pods.advice(pod)
    return Line(f"{trouble} Node {node.name} is not Ready, but {cause}. {capitalised(fix)}:", command)


def _said(condition: Json) -> str:
    return quoted(condition.get("message") or condition.get("reason") or "", _LONGEST_MESSAGE)
