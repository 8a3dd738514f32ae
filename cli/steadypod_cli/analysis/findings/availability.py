"""Findings about the workload as a whole."""

from collections.abc import Iterator

from steadypod.kube.objects import controller_of, key_of, name_of
from steadypod.kube.placement import repelled_within
from steadypod.kube.volumes import is_shared
from steadypod.model.decisions import Why, capitalised
from steadypod.rules.admission.tolerations import DEFAULT_SECONDS, KUBERNETES_SECONDS
from steadypod_cli.analysis import forecast
from steadypod_cli.analysis.findings.finding import Finding, annotate
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.manifests.located import locate
from steadypod_cli.severity import Severity
from steadypod_cli.terminal import duration


def budget_blocks_drain(profile: PodProfile) -> Iterator[Finding]:
    """A PodDisruptionBudget never lets a pod be evicted."""
    if not profile.blocking_budget:
        return
    budget, why = profile.blocking_budget
    field = "minAvailable" if "minAvailable" in budget["spec"] else "maxUnavailable"
    fix = f"Replace its {field} with maxUnavailable: 1."
    if len(profile.source.near("PodDisruptionBudget")) > 1:
        fix = "Keep one of the budgets, or narrow their selectors."
    elif profile.source.companions[key_of(budget)].uncountable:
        fix = "Narrow its selector to the workload's own pods."
    elif not profile.with_steadypod and not profile.admitted.blocking_budget:
        fix += f" {annotate(profile)}, which starts the replacement first."
    message = f"Budget {name_of(budget)} blocks every node drain, and so every cluster upgrade: {why}."
    yield Finding(Severity.ERROR, message, fix, locate(budget, "spec", field))


def budget_pins_node(profile: PodProfile) -> Iterator[Finding]:
    """A PodDisruptionBudget with no room keeps autoscalers from ever choosing the node."""
    if profile.blocking_budget or not (budget := profile.full_budget):
        return
    yield Finding(
        Severity.WARNING,
        f"Budget {name_of(budget)} has no room until a replacement is ready. A node drain ends, but "
        "Karpenter and Cluster Autoscaler read budgets first, and never choose its node.",
        "Replace its minAvailable with maxUnavailable: 1. steadypod still starts the replacement first.",
        locate(budget, "spec", "minAvailable"),
    )


def recreate_downtime(profile: PodProfile) -> Iterator[Finding]:
    """Every rollout stops all pods before it starts any."""
    workload = profile.source.context.workload
    if not (workload and workload.recreate) or profile.is_idle:
        return
    stall = "" if profile.with_steadypod else " Without steadypod, one dead pod makes it last 10 minutes."
    rolling = "RollingUpdate" if profile.kind == "Deployment" else "Rolling"
    condition = "share the volume" if profile.has_disk else "run at once"
    yield Finding(
        Severity.WARNING if profile.serves and not profile.has_disk else Severity.INFO,
        f"Recreate stops every pod before it starts a new one, so each rollout is an outage.{stall}",
        f"Set strategy.type: {rolling} if two copies can {condition}.",
        locate(profile.source.obj, "spec", "strategy", "type"),
    )


def rolling_downtime(profile: PodProfile) -> Iterator[Finding]:
    """A rolling update is allowed to stop every pod that a client can reach."""
    workload, obj = profile.source.context.workload, profile.source.obj
    if (
        not workload
        or workload.recreate
        or profile.is_idle
        or (profile.kind == "StatefulSet" and profile.alone)
    ):
        return
    if profile.leaves_a_node_unserved:
        message = "Its Service is node-local, and a rollout stops each node's pod before it starts the next."
    elif profile.rolls_all_at_once:
        message = "Its strategy lets a rollout stop every pod before a new one is ready, which is an outage."
    else:
        return
    # With a node's port or a single-writer disk, the old pod has to go first.
    is_forced = profile.has_disk or repelled_within(profile.pod, profile.pod)
    pace = "maxUnavailable: 1" if profile.kind == "StatefulSet" else "maxUnavailable: 0 and maxSurge: 1"
    yield Finding(
        Severity.WARNING if profile.serves and not is_forced else Severity.INFO,
        message,
        f"Set rollingUpdate.{pace}{', if two copies can share its volume or node' if is_forced else ''}.",
        locate(
            obj,
            "spec",
            "strategy" if "strategy" in obj["spec"] else "updateStrategy",
            "rollingUpdate",
            "maxUnavailable",
        ),
    )


def rollout_deadlock(profile: PodProfile) -> Iterator[Finding]:
    """A rollout waits for a new pod, which waits for the old one to go."""
    claims = [name_of(each) for each in profile.source.claims if not is_shared(each)]
    if profile.deadlock:
        severity, trouble = (
            Severity.ERROR,
            f"Every rollout deadlocks: the new pod cannot start, as {profile.deadlock}",
        )
    elif claims and profile.waits_for_a_spare and not (profile.is_pinned or profile.is_idle):
        severity = Severity.WARNING
        trouble = f"A rollout can deadlock: on another node the new pod waits for claim {claims[0]}"
    else:
        return
    yield Finding(
        severity,
        f"{trouble}, and the old pod stays until the new one is ready.",
        "Set rollingUpdate.maxSurge: 0." if profile.kind == "DaemonSet" else "Set strategy.type: Recreate.",
        locate(profile.source.obj, "spec", "strategy"),
    )


def unready_pods_served(profile: PodProfile) -> Iterator[Finding]:
    """A Service sends requests to pods that are starting, stopping or lost."""
    if service := profile.serves_unready_pods:
        yield Finding(
            Severity.WARNING,
            f"Service {name_of(service)} sends requests to pods that are not ready, so no delay helps.",
            "Remove publishNotReadyAddresses. Pods can find each other through a headless Service.",
            locate(service, "spec", "publishNotReadyAddresses"),
        )


def outage(profile: PodProfile) -> Iterator[Finding]:
    """A disruption is an outage even with steadypod, for a cause that no other rule covers."""
    if profile.kind == "Pod" and controller_of(profile.source.obj):
        return
    scenarios: dict[Why, list[str]] = {}
    for name, outlook in forecast.of(profile if profile.with_steadypod else profile.admitted).items():
        if outlook.verdict is forecast.Verdict.OUTAGE and outlook.why:
            scenarios.setdefault(outlook.why, []).append(name)
    for why, names in scenarios.items():
        *others, last = (forecast.TITLES[name].lower() for name in names)
        troubles = f"{', '.join(others)} or {last}" if others else last
        is_planned = profile.serves and not {"rollout", "drain"}.isdisjoint(names)
        yield Finding(
            Severity.WARNING if is_planned else Severity.INFO,
            f"Even with steadypod, a {troubles} is an outage: {why.cause}.",
            f"{capitalised(why.fix)}.",
            locate(profile.source.obj, "spec", "replicas"),
        )


def slow_failover(profile: PodProfile) -> Iterator[Finding]:
    """A pod that could be replaced waits five minutes on a dead node."""
    if profile.source.opted_in.stays_because(profile.pod):
        return  # Its wait guards against two copies, or it has nowhere to go.
    tolerated = profile.toleration.get("tolerationSeconds")
    seconds = forecast.of(profile)["node-loss"].recovery_seconds
    if tolerated is None or seconds is None or min(tolerated, seconds) < KUBERNETES_SECONDS:
        return
    fix = f"tolerationSeconds: {DEFAULT_SECONDS} for node.kubernetes.io/unreachable and not-ready."
    yield Finding(
        Severity.WARNING if profile.alone and profile.serves else Severity.INFO,
        f"If a node dies, {'its lone replica' if profile.alone else 'a pod there'} is replaced after "
        f"{duration(seconds)}, as it tolerates the failure for {tolerated} s.",
        f"Set {fix}" if profile.with_steadypod else f"{annotate(profile)}, or set {fix}",
        profile.source.locate_in_template("spec", "tolerations"),
    )
