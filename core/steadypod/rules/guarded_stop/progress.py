"""From the start of a delayed deletion until the pod is deleted."""

from steadypod.kube.objects import Json, name_of
from steadypod.kube.pods import is_dead
from steadypod.model.decisions import Delete, Plan, decide
from steadypod.model.reasons import Reason
from steadypod.model.stops import Stop, stop_of
from steadypod.model.workloads import parent_of
from steadypod.rules.guarded_stop.start import CONDITIONS, RULE
from steadypod.rules.handover import moves

# A caller that waits would get NotFound if the operator came first.
_CALLERS_TURN_SECONDS = 3


def next_step(pod: Json, stop: Stop, revision: Json | None, now: float, *, paused: bool) -> Plan:
    """The operator's part. It needs no settings: whoever asked for the deletion was told that it is made."""
    plan, left = Plan(), stop.seconds_left(now) + (_CALLERS_TURN_SECONDS if stop.awaited else 0)
    if left <= 0 or paused or is_dead(pod):
        summary = f"Deleting pod {name_of(pod)}, whose drain delay is over"
        plan.add(decide(RULE, Reason.DELAY_ENDED, summary, None, Delete(pod)))
        return plan
    plan.look_again(left)
    # To its ReplicaSet it should look as a terminating pod does, or the rollout would wait for it.
    if revision and (workload := parent_of(revision)):
        summary = f"Releasing pod {name_of(pod)} from its {revision['kind']} until it is deleted"
        plan.add(decide(RULE, Reason.STOPPING_POD_RELEASED, summary, None, moves.give_to(pod, workload)))
    return plan


def keep_not_ready(updated: Json, before: Json, now: float) -> list[Json]:
    """The JSON Patch that keeps an update of the pod's status from putting it back in service."""
    if not (stop := stop_of(before)) or stop.seconds_left(now) <= 0:
        return []
    kept = {each["type"]: each for each in before["status"]["conditions"] if each["type"] in CONDITIONS}
    return [
        {"op": "replace", "path": f"/status/conditions/{position}", "value": kept[each["type"]]}
        for position, each in enumerate(updated["status"].get("conditions") or ())
        if each["type"] in kept and each["status"] == "True"
    ]
