"""One workload's status. The fields are those of the JSON output."""

from dataclasses import dataclass
from enum import StrEnum

from steadypod import marks
from steadypod.kube.objects import Json, dig, format_time, is_terminating, name_of
from steadypod.kube.pods import is_serving, node_name, some_names, waiting_state
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.model.stops import stop_of
from steadypod.rules.admission import admit, drain_delay
from steadypod.rules.coverage import running_pods
from steadypod.rules.guarded_stop.start import RULE
from steadypod.rules.handover import record
from steadypod.rules.handover.crashloops import is_crash_looping
from steadypod.rules.handover.record import Stage
from steadypod.rules.handover.replacement import LONGEST_HOLD_SECONDS
from steadypod.rules.reconcile import reconcile
from steadypod.settings.config import Config
from steadypod.settings.levels import Level
from steadypod.settings.schema import NAMES
from steadypod_cli.analysis.forecast import HANGING_CONNECTIONS, TITLES
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.cluster import Cluster
from steadypod_cli.status import blockers, coverage, spread
from steadypod_cli.status.coverage import Cover, Covered
from steadypod_cli.terminal import Line

# What the other sections say better.
_SHOWN_ELSEWHERE = (Reason.BAD_SETTING, Reason.PROTECTION_SKIPPED, Reason.POD_STUCK)
_HANDING_OVER = (Stage.HELD, Stage.RELEASED)


class State(StrEnum):
    PROTECTED = "protected"
    PARTLY = "partly protected"
    DRY_RUN = "dry run"
    OFF = "not protected"


@dataclass
class SettingRow:
    name: str
    value: object
    source: str


@dataclass
class Explained:
    rule: str
    reason: str


@dataclass
class PodRow:
    name: str
    node: str
    state: str
    lacks: list[str]


@dataclass
class HandoverRow:
    pod: str
    cause: str
    stage: str
    deadline: str


@dataclass
class Summary:
    kind: str
    namespace: str
    name: str
    state: State
    reason: str
    coverage: dict[str, Cover]
    ready: int
    desired: int
    settings: list[SettingRow]
    ignored: list[str]
    protections: list[Explained]
    skipped: list[Explained]
    pods: list[PodRow]
    handovers: list[HandoverRow]
    blockers: list[Line]
    notes: list[Line]


def summarise(
    cluster: Cluster,
    source: PodSource,
    snapshot: Snapshot,
    now: float,
    *,
    is_down: bool,
    in_full: bool,
    node: str = "",
) -> Summary:
    """Settings and protections are left out unless `in_full`. A drain is that of `node`, if one is named."""
    resolved, settings = snapshot.context.resolved, snapshot.settings
    lacking = running_pods.missing_protections(snapshot) if settings.enabled else {}
    stock = PodProfile(source, source.pod, services_known=True)
    profile = stock.admitted if source.protected and not is_down else stock
    protections, skipped = (
        _protections(stock.admitted, cluster.config)
        if in_full and source.context.settings.enabled
        else ([], [])
    )
    in_the_way = blockers.of_drain(snapshot, profile)
    places = {node_name(pod) for pod in snapshot.pods if is_serving(pod)}
    covers = coverage.of(
        profile,
        lacks_sleep=any(change.rule == drain_delay.RULE for each in lacking.values() for change in each),
        blockers=in_the_way,
        serving=sum(map(is_serving, snapshot.pods)),
        together=places == {node} if node else len(places) == 1 if places else None,
    )
    state, reason = _state(cluster, source, snapshot, is_down) or _degree(snapshot, len(lacking), covers)
    return Summary(
        *source.key,
        state,
        reason,
        covers,
        ready=sum(map(is_serving, snapshot.pods)),
        desired=dig(snapshot.obj, "status", "desiredNumberScheduled") or snapshot.workload.replicas,
        settings=[
            SettingRow(name, getattr(settings, attribute), resolved.sources.get(name, "default"))
            for name, attribute in NAMES.items()
            if in_full
        ],
        ignored=list(map(str, resolved.problems)),
        protections=protections,
        skipped=skipped,
        pods=[
            PodRow(
                name_of(pod),
                node_name(pod),
                _pod_state(pod),
                sorted({c.rule for c in lacking.get(name_of(pod), ())}),
            )
            for pod in snapshot.all_pods
        ],
        handovers=[
            HandoverRow(
                name_of(pod), handover.cause, handover.stage, format_time(_plausible(handover.deadline, now))
            )
            for pod in snapshot.pods
            if (handover := record.read(pod)) and handover.stage in _HANDING_OVER and not is_terminating(pod)
        ],
        blockers=blockers.of_rollout(snapshot, now) + in_the_way,
        notes=[*_notes(snapshot, now), *spread.uneven(snapshot, cluster.nodes)],
    )


def _state(
    cluster: Cluster, source: PodSource, snapshot: Snapshot, is_down: bool
) -> tuple[State, str] | None:
    """None if steadypod is at work for it."""
    level = snapshot.context.resolved.sources.get("enabled")
    if cluster.installed is False:
        return State.OFF, f"steadypod is not installed in namespace {cluster.scope.installed_in}"
    if cluster.config.paused:
        return State.OFF, "steadypod is paused"
    if cluster.config.namespace_level(source.home) is None:
        return State.OFF, "the chart's namespace selector leaves its namespace out"
    if not snapshot.settings.enabled:
        opt_in = f'{marks.PREFIX}enabled: "true"'
        return (
            State.OFF,
            f"the {level} opted out"
            if level and level is not Level.CHART
            else f"not opted in; annotate it with {opt_in}",
        )
    if snapshot.settings.dry_run:
        return State.DRY_RUN, "steadypod only reports what it would do"
    return (State.OFF, "a part of steadypod is down") if is_down else None


def _degree(snapshot: Snapshot, lacking: int, covers: dict[str, Cover]) -> tuple[State, str]:
    if lacking:
        return State.PARTLY, f"{lacking} of {len(snapshot.live_pods)} pods must be replaced to be protected"
    if gaps := [TITLES[name].lower() for name, cover in covers.items() if cover.covered is not Covered.YES]:
        return State.PARTLY, f"a {' or '.join(gaps)} is not known to be covered"
    return State.PROTECTED, f"the {snapshot.context.resolved.sources.get('enabled')} opted in"


def _protections(profile: PodProfile, config: Config) -> tuple[list[Explained], list[Explained]]:
    """What a new pod gets and what the operator would do for it; and what it would not, with the reason."""
    source = profile.source
    admission = admit(source.pod, source.opted_in)
    first_reasons = {change.rule: change.reason for change in reversed(admission.changes)}
    given = [Explained(*each) for each in reversed(first_reasons.items())]
    skipped = [Explained(skip.rule, skip.reason) for skip in admission.skips]
    if delay := profile.deletion_delay:
        given.append(Explained(RULE, f"leaves its Services {delay} s before it is deleted"))
    rehearsal, settings = profile.rehearsal, source.opted_in.settings
    if why := rehearsal.eviction_not_held_because:
        skipped.append(Explained("eviction", str(why)))
    else:
        given.append(
            Explained(
                "eviction",
                f"waits up to {settings.surge_timeout_seconds or LONGEST_HOLD_SECONDS} s for a replacement",
            )
        )
    actions = profile.on_silent_node
    if Reason.HANDOVER_STARTED in actions:
        given.append(Explained("failover", "is replaced as soon as its node falls silent"))
    else:
        skipped.append(
            Explained("failover", str(actions.get(Reason.FAILOVER_SKIPPED, "fast-failover is off")))
        )
    if config.agent and settings.fast_failover:
        given.append(Explained("connections", "are reset once their pod on a lost node leaves its Services"))
    elif source.near("Service") and not config.agent:
        skipped.append(Explained("connections", HANGING_CONNECTIONS))
    return given, skipped


def _pod_state(pod: Json) -> str:
    if is_terminating(pod):
        return "Terminating"
    if stop_of(pod):
        return "Stopping"
    phase = dig(pod, "status", "reason") or dig(pod, "status", "phase")
    return (
        "Ready"
        if is_serving(pod)
        else waiting_state(pod).get("reason") or phase.replace("Running", "NotReady")
    )


def _notes(snapshot: Snapshot, now: float) -> list[Line]:
    decisions = reconcile(snapshot, now).decisions
    notes = [
        Line(f"Due from the operator: {each.prose}" if each.writes else each.prose, each.command)
        for each in decisions
        if each.subject and each.reason not in _SHOWN_ELSEWHERE and not each.dry_run
    ]
    crashing = [
        pod
        for pod in snapshot.live_pods
        if is_crash_looping(pod) or waiting_state(pod).get("reason") == "CrashLoopBackOff"
    ]
    if crashing:
        notes.append(
            Line(
                f"A crash-looping pod ({some_names(crashing)}) is deleted at once, whatever its grace "
                "period: Kubernetes waits only for containers that are running."
            )
        )
    return notes


def _plausible(deadline: float, now: float) -> float:
    """Users can write the record, and a time far enough out is no date at all."""
    return min(max(deadline, 0), 2 * now)
