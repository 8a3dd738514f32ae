"""Delete dead pods: at once where they stall a Recreate rollout, otherwise when they have had their time."""

from collections import defaultdict

from steadypod import marks
from steadypod.kube.exits import cause_of_death, died_at
from steadypod.kube.objects import Json, annotations_of, dig, format_time, is_terminating, name_of, parse_time
from steadypod.kube.pods import is_dead, some_names
from steadypod.model.decisions import Delete, Patch, Plan
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import record

RULE = "leftovers"
KEPT = 3
# Deleting more than this takes long enough that the rollout should not wait for it.
_FEW = 20
_NAMES_IN_AN_EVENT = 25
_WAKE_INTERVAL = 5
_POLL_SECONDS = 0.5


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    if snapshot.workload.kind in ("StatefulSet", "DaemonSet"):
        return  # They remove their own.
    dead = [pod for pod in snapshot.our_pods if is_dead(pod) and not is_terminating(pod)]
    if snapshot.recreate_is_waiting:
        _wake_controller(snapshot, now, plan, len(dead))
        _delete(snapshot, plan, dead, "to free the Recreate rollout")
        return

    dead.sort(key=died_at, reverse=True)
    keep_seconds = snapshot.settings.keep_failed_seconds
    expired = []
    for pod in dead[:KEPT]:
        if (left := died_at(pod) + keep_seconds - now) > 0:
            plan.look_again(left)
        else:
            expired.append(pod)
    _delete(snapshot, plan, expired, f"after {keep_seconds} s (keep-failed-seconds)")
    _delete(snapshot, plan, dead[KEPT:], f"beyond the newest {KEPT}")


def holds_up_recreate(pod: Json) -> bool:
    """Whether the Deployment controller waits for this pod. It does not see a released one."""
    return not is_dead(pod) and not record.is_released(pod)


def _delete(snapshot: Snapshot, plan: Plan, pods: list[Json], why: str) -> None:
    by_cause: dict[str, list[Json]] = defaultdict(list)
    for pod in sorted(pods, key=name_of):
        by_cause[cause_of_death(pod)].append(pod)
    for cause, alike in by_cause.items():
        for start in range(0, len(alike), _NAMES_IN_AN_EVENT):
            batch = alike[start : start + _NAMES_IN_AN_EVENT]
            summary = f"Deleting dead pods {why} ({', '.join(map(name_of, batch))})"
            deletions = map(Delete, batch)
            plan.add(
                snapshot.decide(
                    RULE, Reason.DEAD_POD_DELETED, summary, *deletions, why=cause, announce_first=True
                )
            )


def _wake_controller(snapshot: Snapshot, now: float, plan: Plan, deletable: int) -> None:
    """Get the rollout going where the dead pods will not be gone soon.

    The Deployment controller ignores dead pods once it looks, but a pod's deletion makes it look only
    when no pod at all is left. Any change to one of its ReplicaSets makes it look too.
    """
    ours = set(map(name_of, snapshot.our_pods))
    lasting = [
        pod for pod in snapshot.pods if is_dead(pod) and (name_of(pod) not in ours or _lingers(snapshot, pod))
    ]
    if snapshot.workload.kind != "Deployment" or not (lasting or deletable > _FEW):
        return
    if stopping := list(filter(holds_up_recreate, snapshot.pods)):
        # No watch tells us when the last of them stops.
        plan.look_again(_POLL_SECONDS if all(snapshot.node_of(pod).ready for pod in stopping) else 10)
        return
    revision = max(snapshot.revisions, key=name_of, default=None)
    plan.look_again(_WAKE_INTERVAL)
    if revision is None or abs(now - _woken_at(revision)) < _WAKE_INTERVAL:
        return
    blockers = (
        f"dead pods that cannot be deleted ({some_names(lasting)})" if lasting else "its many dead pods"
    )
    touch = Patch(revision, {"metadata": {"annotations": {marks.WOKEN: format_time(now)}}}, "status")
    summary = f"Waking the Deployment controller, so that the Recreate rollout need not wait for {blockers}"
    plan.add(snapshot.decide(RULE, Reason.ROLLOUT_WOKEN, summary, touch))


def _lingers(snapshot: Snapshot, pod: Json) -> bool:
    awaits_dead_kubelet = is_terminating(pod) and not snapshot.node_of(pod).ready
    return awaits_dead_kubelet or bool(dig(pod, "metadata", "finalizers"))


def _woken_at(revision: Json) -> float:
    try:
        return parse_time(annotations_of(revision).get(marks.WOKEN))
    except ValueError:
        return 0
