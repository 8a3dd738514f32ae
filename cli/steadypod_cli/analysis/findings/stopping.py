"""Findings about how a pod stops."""

from collections.abc import Iterator

from steadypod.kube.objects import controller_of, dig, quoted
from steadypod.rules.admission.drain_delay import DEFAULT_GRACE_SECONDS, DEFAULT_SECONDS, GRACE
from steadypod.rules.admission.hooks import sleep_seconds
from steadypod_cli.analysis.findings.finding import Finding, annotate
from steadypod_cli.analysis.profile import PodProfile, carries_requests
from steadypod_cli.severity import Severity


def no_drain(profile: PodProfile) -> Iterator[Finding]:
    """A pod is told to stop while requests are still sent to it."""
    if not _drain_matters(profile) or profile.drain_seconds != 0:
        return
    seconds = profile.balancer.advised
    if profile.grace <= 0:
        cause = "is killed at once, as its grace period is 0"
        fix = f"Remove {GRACE}: 0, which leaves no time for a preStop sleep."
    else:
        cause = "gets SIGTERM as soon as its pod is deleted"
        fix = f"{_by_annotation(profile)}, or give the container lifecycle.preStop.sleep.seconds: {seconds}"
        fix += (
            f" and {GRACE}: {profile.grace + seconds}."
            if seconds > DEFAULT_SECONDS or profile.grace <= seconds
            else "."
        )
    yield Finding(
        Severity.WARNING,
        f"Container {quoted(profile.app['name'])} {cause}, while {profile.balancer} still sends it requests. "
        "Unless the app itself serves on, rollouts and node drains drop some.",
        fix,
        profile.locate(profile.app),
    )


def short_drain(profile: PodProfile) -> Iterator[Finding]:
    """The preStop sleep ends before the load balancer has let go of the pod."""
    seconds, balancer = profile.drain_seconds, profile.balancer
    if not _drain_matters(profile) or not seconds or seconds >= balancer.enough:
        return
    own = profile.source.pod["spec"]["containers"][profile.containers.index(profile.app)]
    if dig(own, "lifecycle", "preStop"):
        grace = max(profile.grace - seconds, DEFAULT_GRACE_SECONDS) + balancer.advised
        fix = f"Sleep for {balancer.advised} s, and set {GRACE}: {grace}."
    else:
        fix = f"{annotate(profile, drain_seconds=balancer.advised)}."
    sure = seconds < balancer.least
    yield Finding(
        Severity.WARNING if sure else Severity.INFO,
        f"Container {quoted(profile.app['name'])} has a drain delay of {seconds} s, but {balancer} can "
        f"send it requests for {balancer.enough} s, so rollouts {'drop' if sure else 'may drop'} some.",
        fix,
        profile.locate(profile.app, "lifecycle", "preStop"),
    )


def sleep_uses_up_grace(profile: PodProfile) -> Iterator[Finding]:
    """The preStop sleep leaves the app no time to shut down."""
    for container in profile.containers:
        hook = dig(container, "lifecycle", "preStop")
        if (seconds := sleep_seconds(hook)) and seconds >= profile.grace:
            rejected = "sleep" in hook and seconds > profile.grace
            consequence = (
                "the API server rejects the pod" if rejected else "it is killed before it can shut down"
            )
            yield Finding(
                Severity.ERROR,
                f"Container {quoted(container['name'])} sleeps for {seconds} s of a {profile.grace} s grace "
                f"period, so {consequence}.",
                f"Set {GRACE}: {seconds + DEFAULT_GRACE_SECONDS}.",
                profile.locate(container, "lifecycle", "preStop"),
            )


def sidecar_dies_first(profile: PodProfile) -> Iterator[Finding]:
    """A container beside the app stops while the app still serves."""
    if not profile.serves:
        return
    for sidecar in profile.early_sidecars:
        on_path = carries_requests(sidecar)
        consequence = "requests that pass through it fail" if on_path else "it misses the last requests"
        fix = "Move the sidecar to initContainers with restartPolicy: Always, so that it stops last."
        if not profile.with_steadypod and not dig(sidecar, "lifecycle", "preStop"):
            fix = f"{annotate(profile)}, or m{fix[1:]}"
        yield Finding(
            Severity.WARNING if on_path else Severity.INFO,
            f"Container {quoted(sidecar['name'])} gets SIGTERM while {quoted(profile.app['name'])} still "
            f"serves, so {consequence}.",
            fix,
            profile.locate(sidecar),
        )


def _drain_matters(profile: PodProfile) -> bool:
    """A sleep saves requests only where another pod is there to take over."""
    workload = profile.source.context.workload
    if workload is None:
        return profile.serves and controller_of(profile.source.obj) is not None
    exclusive = workload.is_lone and profile.source.opted_in.exclusive_because(profile.pod)
    return profile.serves and not workload.recreate and not exclusive


def _by_annotation(profile: PodProfile) -> str:
    seconds = profile.balancer.advised
    by_default = seconds == DEFAULT_SECONDS and profile.source.context.settings.drain_seconds is None
    return (
        annotate(profile)
        if by_default and not profile.with_steadypod
        else annotate(profile, drain_seconds=seconds)
    )
