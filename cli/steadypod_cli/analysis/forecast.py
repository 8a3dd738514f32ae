"""What clients would see in a rollout, a drain, a hang and the loss of a node."""

from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from steadypod.kube.objects import dig, name_of
from steadypod.model.decisions import Why
from steadypod.model.reasons import Reason
from steadypod.rules.admission.containers import for_users
from steadypod.rules.admission.unready import seconds_to_unready
from steadypod.rules.cleanup import stuck_pods
from steadypod_cli.analysis import doubts
from steadypod_cli.analysis.doubts import Doubt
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
    why: Why | None = None
    """What is unknown, or what causes an outage that has no finding of its own."""


_KEEPS_SERVING = Outlook(Verdict.SAFE, "keeps serving")
_DOWN = Outlook(Verdict.OUTAGE, "down until a new pod is ready")
_NO_PODS = Outlook(Verdict.UNKNOWN, "scaled to zero", why=Why("it is not known how many pods it will have"))
_BARE = Why("it is a bare pod, which nothing replaces", "run it under a Deployment")
_LONE = Why("it has one replica", "add a replica if it can run twice, or else silence this finding")


def rollout(profile: PodProfile) -> Outlook:
    workload = profile.source.context.workload
    if workload is None:
        return Outlook(Verdict.OUTAGE, "down until it is made again", why=_BARE)
    if profile.is_idle:
        return _NO_PODS
    if profile.deadlock:
        return Outlook(Verdict.BLOCKED, "never ends")
    if workload.recreate or profile.rolls_all_at_once:
        return _DOWN._replace(why=_LONE if profile.kind == "StatefulSet" and profile.alone else None)
    if why := _depends_on_one_member(profile):
        return _DOWN._replace(why=why)
    for service in profile.source.near("Service"):
        if "pod-template-hash" in service["spec"]["selector"]:
            cause = f"something has to move Service {name_of(service)} on to the next revision"
            return _unknown(Doubt("a Service selects one revision", cause))
    if profile.leaves_a_node_unserved:
        return Outlook(Verdict.OUTAGE, "each node is down in its turn")
    outlook = _replacing(profile)
    # Under blue-green the old pods stay for a while after traffic has been switched.
    if blue_green := dig(profile.source.obj, "spec", "strategy", "blueGreen"):
        stays = blue_green.get("scaleDownDelaySeconds", 30) >= profile.balancer.enough
        if stays and profile.serves and profile.readiness_probe and not profile.serves_unready_pods:
            outlook = _unless(doubts.about_traffic(profile), _KEEPS_SERVING)
    return _unless(doubts.about_rollout(profile), outlook)


def drain(profile: PodProfile, together: bool | None = None, serving: int | None = None) -> Outlook:
    """Where they are known: whether all of its serving pods are on the node, and how many it has."""
    if profile.kind == "DaemonSet":
        return Outlook(Verdict.SAFE, "stays on its node")
    if profile.kind == "Pod":
        return Outlook(Verdict.OUTAGE, "gone for good", why=_BARE)
    if profile.is_idle:
        return _NO_PODS
    if profile.blocking_budget:
        return Outlook(Verdict.BLOCKED, "blocked by its budget")
    if profile.is_pinned:
        why = Why("it is pinned to its node", "let it run on other nodes")
        return Outlook(Verdict.OUTAGE, "down until its node is back", why=why)
    if member := _depends_on_one_member(profile):
        return _DOWN._replace(why=member)
    is_paced = profile.is_paced
    if serving == 0:
        return _unknown(Doubt("no pod is ready", "it has no ready pod"))
    if profile.alone or (together and (serving == 1 or not is_paced)):
        return _handing_over(profile)
    outlook = _replacing(profile)
    if (
        together is None
        and profile.serves
        and not is_paced
        and outlook == _KEEPS_SERVING
        and not profile.surges
    ):
        return _unknown(
            Doubt("down if its pods share the node", "no budget or anti-affinity keeps one serving")
        )
    return outlook


def hang(profile: PodProfile) -> Outlook:
    liveness = profile.app.get("livenessProbe")
    restart = seconds_to_unready(liveness) + profile.hang_grace(profile.app) if liveness else None
    unready = seconds_to_unready(profile.readiness_probe) if profile.readiness_probe else None
    traffic = min((each for each in (unready, restart) if each is not None), default=None)
    recovery = "no restart" if restart is None else f"restart in {duration(restart)}"
    return _failure(profile, restart if profile.serves_unready_pods else traffic, restart, recovery)


def node_loss(profile: PodProfile) -> Outlook:
    actions = profile.on_silent_node
    tolerated = profile.toleration.get("tolerationSeconds")
    replaced = None
    if Reason.HANDOVER_STARTED in actions:
        replaced = HANDED_OVER + profile.shortest_start
    elif tolerated is not None and profile.kind not in ("Pod", "DaemonSet") and not profile.is_pinned:
        replaced = REPLACED_AFTER_TOLERATION + max(tolerated, 0) + profile.shortest_start
        if stuck_pods.blocks_its_successor(profile.source.opted_in, profile.pod):
            forced = profile.with_steadypod and profile.source.opted_in.settings.force_delete
            replaced = replaced + profile.grace if forced else None

    traffic: int | None = MARKED_NOT_READY
    if profile.serves_unready_pods:
        traffic = None
    elif Reason.POD_MARKED_NOT_READY in actions:
        traffic = FOUND_LOST
    elif Reason.POD_LEFT_IN_SERVICE in actions and replaced:
        traffic = min(MARKED_NOT_READY, replaced)
    recovery = "no new pod" if replaced is None else f"new pod in {duration(replaced)}"
    outlook = _failure(profile, traffic, replaced, recovery)
    if outlook.why == _LONE and (skipped := actions.get(Reason.FAILOVER_SKIPPED)) and skipped.fix:
        return outlook._replace(why=skipped)
    return outlook


SCENARIOS = {"rollout": rollout, "drain": drain, "hang": hang, "node-loss": node_loss}
TITLES = {"rollout": "Rollout", "drain": "Node drain", "hang": "Hang", "node-loss": "Node loss"}


@lru_cache(maxsize=2)  # The findings ask again, for a workload's two profiles.
def of(profile: PodProfile) -> dict[str, Outlook]:
    return {name: outlook(profile) for name, outlook in SCENARIOS.items()}


def _handing_over(profile: PodProfile) -> Outlook:
    """No other pod of its own takes over, unless steadypod starts one first."""
    if not profile.surges:
        why = profile.rehearsal.eviction_not_held_because if profile.with_steadypod else None
        return _unless_shared(profile, _DOWN._replace(why=why and Why(why.cause, why.fix or _LONE.fix)))
    warm_up = dig(profile.source.obj, "spec", "minReadySeconds") or 0
    if profile.shortest_start >= (hold := profile.rehearsal.hold_seconds):
        cause = f"it takes {profile.shortest_start} s to start, and an eviction is held for {hold} s"
        fix = f"set steadypod.dev/surge-timeout-seconds above {profile.shortest_start + warm_up}"
        return _DOWN._replace(why=Why(cause, fix))
    return _unless(doubts.about_handover(profile), _replacing(profile))


def _replacing(profile: PodProfile) -> Outlook:
    """One pod stops while another takes over."""
    seconds = profile.drain_seconds
    if not profile.serves:
        for service in profile.source.near("Service"):
            if for_users(service["spec"].get("ports") or [{}]):
                cause = f"clients of the headless Service {name_of(service)} choose a pod by themselves"
                return _unknown(Doubt("depends on its clients", cause))
        return Outlook(Verdict.SAFE, "no Service traffic to drop")
    if profile.serves_unready_pods:
        return Outlook(Verdict.ERRORS, "drops requests: pods not ready")
    if seconds == 0:
        return Outlook(Verdict.ERRORS, "drops requests as pods stop")
    if seconds is not None and seconds < profile.balancer.least:
        return Outlook(Verdict.ERRORS, "drops requests: sleep too short")
    if any(map(carries_requests, profile.early_sidecars)):
        return Outlook(Verdict.ERRORS, "drops requests: sidecar stops")
    if not profile.readiness_probe:
        return Outlook(Verdict.ERRORS, "drops requests as pods start")
    if seconds is None:
        return _unknown(Doubt("depends on its preStop hook", "its preStop hook does not start with a sleep"))
    if seconds < profile.balancer.enough:
        cause = f"{profile.balancer} can send it requests for {profile.balancer.enough} s"
        return _unknown(Doubt("sleep may be too short", cause))
    return _unless(doubts.about_traffic(profile), _KEEPS_SERVING)


def _failure(profile: PodProfile, traffic: int | None, recovered: int | None, recovery: str) -> Outlook:
    """One pod fails without warning."""
    if profile.is_idle:
        return _NO_PODS
    if why := _depends_on_one_member(profile) or (
        profile.alone and (_BARE if profile.kind == "Pod" else _LONE)
    ):
        summary = "down until someone acts" if recovered is None else f"down for {duration(recovered)}"
        serves = profile.serves or profile.source.member_services
        return _unless_shared(
            profile, Outlook(Verdict.OUTAGE, summary, traffic if serves else 0, recovered, why)
        )
    if not profile.serves:
        is_safe = _replacing(profile).verdict is Verdict.SAFE
        return (
            Outlook(Verdict.SAFE, recovery, 0, recovered)
            if is_safe
            else _replacing(profile)._replace(recovery_seconds=recovered)
        )
    errors = "endless errors" if traffic is None else f"errors {duration(traffic)}"
    return Outlook(Verdict.ERRORS, f"{errors}, {recovery}", traffic, recovered)


def _depends_on_one_member(profile: PodProfile) -> Why | None:
    for service in profile.source.member_services:
        return Why(
            f"Service {name_of(service)} selects a single pod", "have its clients fail over to another"
        )
    return None


def _unless_shared(profile: PodProfile, outage: Outlook) -> Outlook:
    """The loss of a workload's only pod is no outage where its Services have other workloads' pods too."""
    if not profile.shares_its_services:
        return outage
    why = Why("its Services select other workloads' pods too")
    return outage._replace(verdict=Verdict.UNKNOWN, summary="depends on other workloads", why=why)


def _unless(open_questions: Iterator[Doubt], outlook: Outlook) -> Outlook:
    doubt = next(open_questions, None) if outlook.verdict is Verdict.SAFE else None
    return _unknown(doubt) if doubt else outlook


def _unknown(doubt: Doubt) -> Outlook:
    return Outlook(Verdict.UNKNOWN, doubt.summary, why=Why(doubt.cause))
