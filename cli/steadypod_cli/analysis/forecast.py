"""What clients would see in a rollout, a drain, a hang and the loss of a node."""

from enum import StrEnum
from typing import NamedTuple

from steadypod.kube.objects import dig
from steadypod.kube.placement import is_confined, repelled_within
from steadypod.model.reasons import Reason
from steadypod.rules.admission.unready import seconds_to_unready
from steadypod_cli.analysis.profile import PodProfile, carries_requests
from steadypod_cli.terminal import duration

# From `make bench ARGS=failover`, in seconds after a node dies half way between two renewals of its lease.
MARKED_NOT_READY = 50
FOUND_LOST = 3
_FOUND_SILENT = 7
_POD_START = 2
REPLACED_AFTER_TOLERATION = MARKED_NOT_READY + _POD_START
HANDED_OVER = _FOUND_SILENT + _POD_START

HANGING_CONNECTIONS = (
    "in a node loss, connections that are open to the lost pod hang for minutes; the chart value "
    "agent.enabled resets them, and so does a keepalive in the client"
)


class Verdict(StrEnum):
    SAFE = "safe"
    UNKNOWN = "unknown"
    ERRORS = "errors"
    """Some requests fail, while other pods serve."""
    OUTAGE = "outage"
    BLOCKED = "blocked"


class Outlook(NamedTuple):
    verdict: Verdict
    summary: str
    traffic_seconds: int | None = None
    """How long a failed pod is still sent requests; None if there is no limit, or no failed pod."""
    recovery_seconds: int | None = None
    """How long until it is restarted or replaced; likewise."""


def rollout(profile: PodProfile) -> Outlook:
    workload = profile.source.context.workload
    if workload is None:
        return Outlook(Verdict.OUTAGE, "down until it is made again")
    if workload.recreate or profile.rolls_all_at_once or profile.source.member_services:
        return Outlook(Verdict.OUTAGE, "down until a new pod is ready")
    if profile.source.is_served_by_revision:
        return Outlook(Verdict.UNKNOWN, "a Service selects one revision")
    if profile.leaves_a_node_unserved:
        return Outlook(Verdict.OUTAGE, "each node is down in its turn")
    if dig(profile.source.obj, "spec", "strategy", "blueGreen") and profile.readiness_probe:
        return Outlook(Verdict.SAFE, "keeps serving")  # The old pods stay until traffic has been switched.
    return _replacing(profile)


def drain(profile: PodProfile) -> Outlook:
    if profile.kind == "DaemonSet":
        return Outlook(Verdict.SAFE, "stays on its node")
    if profile.kind == "Pod":
        return Outlook(Verdict.OUTAGE, "gone for good")
    if profile.blocking_budget:
        return Outlook(Verdict.BLOCKED, "blocked by its budget")
    if (profile.alone and not profile.surges) or profile.source.member_services:
        return Outlook(Verdict.OUTAGE, "down until a new pod is ready")
    outlook = _replacing(profile)
    if profile.alone and profile.serves and outlook.verdict is Verdict.SAFE:
        if profile.source.has_quota:
            return Outlook(Verdict.UNKNOWN, "needs quota for a second pod")
        if is_confined(profile.pod):
            return Outlook(Verdict.UNKNOWN, "needs another node that it fits")
    # A StatefulSet replaces a pod only once it has gone, and nothing else keeps all from going at once.
    is_paced = profile.source.near("PodDisruptionBudget") or repelled_within(profile.pod, profile.pod)
    if profile.kind == "StatefulSet" and profile.serves and outlook.verdict is Verdict.SAFE and not is_paced:
        return Outlook(Verdict.UNKNOWN, "down if its pods share the node")
    return outlook


def hang(profile: PodProfile) -> Outlook:
    liveness = profile.app.get("livenessProbe")
    restart = seconds_to_unready(liveness) + profile.hang_grace(profile.app) if liveness else None
    unready = seconds_to_unready(profile.readiness_probe) if profile.readiness_probe else None
    traffic = min((each for each in (unready, restart) if each is not None), default=None)
    recovery = "no restart" if restart is None else f"restart in {duration(restart)}"
    return _failure(profile, traffic, restart, recovery)


def node_loss(profile: PodProfile) -> Outlook:
    actions = profile.rehearsal.on_silent_node() if profile.with_steadypod else {}
    tolerated = profile.toleration.get("tolerationSeconds")
    start_up = dig(profile.readiness_probe, "initialDelaySeconds") or 0
    replaced = None
    if Reason.HANDOVER_STARTED in actions:
        replaced = HANDED_OVER + start_up
    elif tolerated is not None and profile.kind not in ("Pod", "DaemonSet"):
        replaced = REPLACED_AFTER_TOLERATION + max(tolerated, 0) + start_up
        if profile.rehearsal.waits_for_deletion():
            forced = profile.with_steadypod and profile.source.opted_in.settings.force_delete
            replaced = replaced + profile.grace if forced else None

    traffic = MARKED_NOT_READY
    if Reason.POD_MARKED_NOT_READY in actions:
        traffic = FOUND_LOST
    elif Reason.POD_LEFT_IN_SERVICE in actions and replaced:
        traffic = min(traffic, replaced)
    recovery = "no new pod" if replaced is None else f"new pod in {duration(replaced)}"
    return _failure(profile, traffic, replaced, recovery)


SCENARIOS = {"rollout": rollout, "drain": drain, "hang": hang, "node-loss": node_loss}


def _replacing(profile: PodProfile) -> Outlook:
    """One pod stops while another takes over."""
    seconds = profile.drain_seconds
    if not profile.serves:
        return Outlook(Verdict.SAFE, "no Service traffic to drop")
    if seconds == 0:
        return Outlook(Verdict.ERRORS, "drops requests as pods stop")
    if seconds is not None and seconds < profile.balancer.least:
        return Outlook(Verdict.ERRORS, "drops requests: sleep too short")
    if any(map(carries_requests, profile.early_sidecars)):
        return Outlook(Verdict.ERRORS, "drops requests: sidecar stops")
    if not profile.readiness_probe:
        return Outlook(Verdict.ERRORS, "drops requests as pods start")
    if seconds is None:
        return Outlook(Verdict.UNKNOWN, "depends on its preStop hook")
    if seconds < profile.balancer.enough:
        return Outlook(Verdict.UNKNOWN, "sleep may be too short")
    return Outlook(Verdict.SAFE, "keeps serving")


def _failure(profile: PodProfile, traffic: int | None, recovered: int | None, recovery: str) -> Outlook:
    """One pod fails without warning."""
    if profile.alone:
        summary = "down until someone acts" if recovered is None else f"down for {duration(recovered)}"
        return Outlook(Verdict.OUTAGE, summary, traffic if profile.serves else 0, recovered)
    if not profile.serves:
        return Outlook(Verdict.SAFE, recovery, 0, recovered)
    errors = "endless errors" if traffic is None else f"errors {duration(traffic)}"
    return Outlook(Verdict.ERRORS, f"{errors}, {recovery}", traffic, recovered)
