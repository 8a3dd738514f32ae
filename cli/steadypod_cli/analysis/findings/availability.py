"""Findings about the workload as a whole."""

from collections.abc import Iterator

from steadypod.kube.objects import name_of
from steadypod.rules.admission.tolerations import DEFAULT_SECONDS, KUBERNETES_SECONDS
from steadypod_cli.analysis import forecast
from steadypod_cli.analysis.findings.finding import Finding, annotate
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.manifests.located import locate
from steadypod_cli.severity import Severity
from steadypod_cli.terminal import count, duration


def budget_blocks_drain(profile: PodProfile) -> Iterator[Finding]:
    """A PodDisruptionBudget never lets a pod be evicted."""
    if not profile.blocking_budget:
        return
    budget, why = profile.blocking_budget
    field = "minAvailable" if "minAvailable" in budget["spec"] else "maxUnavailable"
    fix = f"Replace its {field} with maxUnavailable: 1."
    if len(profile.source.near("PodDisruptionBudget")) > 1:
        fix = "Keep one of the budgets, or narrow their selectors."
    elif not profile.with_steadypod and not profile.admitted().blocking_budget:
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
    if not (workload and workload.recreate and profile.serves):
        return
    stall = "" if profile.with_steadypod else " Without steadypod, one dead pod makes it last 10 minutes."
    rolling = "RollingUpdate" if profile.kind == "Deployment" else "Rolling"
    condition = "share the volume" if profile.has_disk else "run at once"
    yield Finding(
        Severity.INFO if profile.has_disk else Severity.WARNING,
        f"Recreate stops every pod before it starts a new one, so each rollout is an outage.{stall}",
        f"Set strategy.type: {rolling} if two copies can {condition}.",
        locate(profile.source.obj, "spec", "strategy", "type"),
    )


def rolling_downtime(profile: PodProfile) -> Iterator[Finding]:
    """A rolling update is allowed to stop every pod at once."""
    workload = profile.source.context.workload
    if not (workload and profile.kind == "Deployment" and profile.serves and profile.rolls_all_at_once):
        return
    # With a node's port or a single-writer disk, the old pod has to go first.
    ports = (port for container in profile.containers for port in container.get("ports", ()))
    if not (workload.recreate or profile.has_disk or any("hostPort" in port for port in ports)):
        yield Finding(
            Severity.WARNING,
            f"With {count(profile.replicas, 'replica')}, maxUnavailable lets a rollout stop every pod "
            "before a new one is ready, which is an outage.",
            "Set rollingUpdate.maxUnavailable: 0 and maxSurge: 1.",
            locate(profile.source.obj, "spec", "strategy", "rollingUpdate", "maxUnavailable"),
        )


def slow_failover(profile: PodProfile) -> Iterator[Finding]:
    """A pod that could be replaced waits five minutes on a dead node."""
    if profile.source.opted_in.stays_because(profile.pod):
        return  # Its wait guards against two copies, or it has nowhere to go.
    tolerated = profile.toleration.get("tolerationSeconds")
    seconds = forecast.node_loss(profile).recovery_seconds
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
