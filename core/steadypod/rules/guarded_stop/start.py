"""Whether a pod's deletion or eviction is delayed, and the write that begins the delay."""

from dataclasses import replace

from steadypod.kube.objects import Json, controller_uid, dig, format_time, is_terminating, name_of, uid_of
from steadypod.kube.pods import is_serving, node_name, with_readiness
from steadypod.model.decisions import Decision, Delete, Evict, Patch, Plan, Write
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.model.stops import Stop
from steadypod.rules.admission.shortfall import missing_seconds

RULE = "guarded-stop"
NOT_READY = {"status": "False", "reason": "Stopping", "message": "steadypod is about to delete this pod"}
# AWS's load balancer controller looks at the second alone.
CONDITIONS = ("Ready", "ContainersReady")


def begin(snapshot: Snapshot, pod: Json, now: float, *, evicted: bool, awaited: bool) -> Decision | None:
    """None if the removal should go ahead as on stock Kubernetes."""
    peers = sum(controller_uid(each) == controller_uid(pod) for each in snapshot.live_pods) - 1
    settings, seconds = snapshot.settings, missing_seconds(pod, snapshot.context, has_peers=peers > 0)
    is_ours = settings.enabled and uid_of(pod) in map(uid_of, snapshot.our_pods)
    in_service = is_serving(pod) and snapshot.node_of(pod).healthy and not is_terminating(snapshot.obj)
    if not (seconds and is_ours and in_service and _traffic_can_move(snapshot, pod, evicted=evicted)):
        return None
    writes: list[Write] = []
    if evicted and (budgets := snapshot.budgets_of(pod)):
        if len(budgets) > 1 or not (claim := _claim(budgets[0], pod, now)):
            return None  # Kubernetes is about to refuse.
        writes.append(claim)
    stop = Stop(pod=uid_of(pod), since=now, deadline=now + seconds, awaited=awaited)
    conditions = with_readiness(pod, now, NOT_READY, CONDITIONS)
    writes.append(Patch(pod, {"metadata": stop.metadata(), "status": {"conditions": conditions}}, "status"))
    summary = f"Taking pod {name_of(pod)} out of its Services, and deleting it in {seconds} s"
    why = "it has no sleep that keeps it serving for that long while traffic moves away"
    decision = snapshot.decide(RULE, Reason.DELETION_DELAYED, summary, *writes, why=why, topic=uid_of(pod))
    return replace(decision, in_order=True, dry_run=settings.dry_run)


def guard_own_removals(snapshot: Snapshot, now: float, plan: Plan) -> None:
    """The operator's requests do not pass through the webhook, so its plan is given the same delay here."""
    for position, decision in enumerate(plan.decisions):
        match decision.writes:
            case [Evict(pod) | Delete(pod, False) as write] if is_serving(pod):
                evicted = isinstance(write, Evict)
                plan.decisions[position] = (
                    begin(snapshot, pod, now, evicted=evicted, awaited=False) or decision
                )


def _traffic_can_move(snapshot: Snapshot, pod: Json, *, evicted: bool) -> bool:
    """Leaving a Service helps only if it has another pod, and otherwise brings its outage forward."""
    doomed = set(map(uid_of, snapshot.pods)) if snapshot.workload.replicas == 0 else {uid_of(pod)}

    def has_another(service: Json) -> bool:
        local = dig(service, "spec", "internalTrafficPolicy") == "Local"
        return any(
            is_serving(each)
            and uid_of(each) not in doomed
            and not (evicted and snapshot.node_of(each).draining)  # Its own eviction may be under review.
            and (not local or node_name(each) == node_name(pod))
            for each in snapshot.endpoints_of(service)
        )

    services = [
        each for each in snapshot.services_of(pod) if not dig(each, "spec", "publishNotReadyAddresses")
    ]
    return bool(services) and all(map(has_another, services))


def _claim(budget: Json, pod: Json, now: float) -> Patch | None:
    """Take the budget's room as the eviction itself would have, so that no two evictions get the same."""
    status = budget.get("status") or {}
    is_current = status.get("observedGeneration") == budget["metadata"].get("generation")
    if not (is_current and (room := status.get("disruptionsAllowed"))):
        return None
    taken = {"disruptionsAllowed": room - 1, "disruptedPods": {name_of(pod): format_time(now)}}
    return Patch(budget, {"status": taken}, "status")
