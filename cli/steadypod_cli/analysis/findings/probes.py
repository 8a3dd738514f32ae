"""Findings about readiness and liveness probes."""

import re
from collections.abc import Iterator

from steadypod.kube.objects import dig, quoted
from steadypod.rules.admission.containers import MESH_PROXIES
from steadypod.rules.admission.drain_delay import GRACE
from steadypod.rules.admission.unready import seconds_to_unready
from steadypod_cli.analysis.findings.finding import Finding, annotate
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.severity import Severity
from steadypod_cli.terminal import duration

READY_PATH = "/readyz"
_LIVENESS_STYLE = re.compile(r"(/[^?]*)?/(healthz|healthy|livez?|liveness|alive)/?")
_LONG_GRACE_SECONDS = 60
_ADVISED_SECONDS = 10


def no_readiness_probe(profile: PodProfile) -> Iterator[Finding]:
    """A pod gets requests before its app listens."""
    if not profile.serves or profile.readiness_probe:
        return
    port = profile.port
    if profile.source.has_ready_path:
        setting = annotate(profile, readiness_path=READY_PATH, readiness_port=port)
        fix = f"{setting}; a running pod answers there."
    elif port:
        fix = f"{annotate(profile, readiness_port=port)}, or add a readinessProbe."
    else:
        fix = "Give it a readinessProbe."
    yield Finding(
        Severity.WARNING,
        f"Container {quoted(profile.app['name'])} has no readiness probe, so a new pod gets requests "
        "before it listens, and a rollout goes on even if it never does.",
        fix,
        profile.locate(profile.app),
    )


def liveness_style_readiness(profile: PodProfile) -> Iterator[Finding]:
    """The readiness probe asks whether the app is alive, not whether it can serve."""
    if not (path := liveness_style_path(profile)):
        return
    setting = annotate(profile, readiness_path=READY_PATH)
    severity, fix = {
        True: (Severity.WARNING, f"{setting}; a running pod answers there, and not on a made-up path."),
        False: (
            Severity.INFO,
            "A running pod showed no readiness endpoint. Add one to the app, and probe it.",
        ),
        None: (Severity.INFO, f"{setting} if the app has that path; check --cluster tries it."),
    }[profile.source.has_ready_path]
    yield Finding(
        severity,
        f"Container {quoted(profile.app['name'])} is ready whenever {quoted(path)} answers. Such a path "
        "usually says only that the process is alive, so it gets requests while it starts up or shuts down.",
        fix,
        profile.locate(profile.app, "readinessProbe", "httpGet", "path"),
    )


def slow_readiness(profile: PodProfile) -> Iterator[Finding]:
    """The readiness probe takes longer to fail than the grace period lasts."""
    probe = profile.app.get("readinessProbe")
    grace = profile.source.pod["spec"][GRACE]
    if not (profile.serves and probe and grace) or (seconds := seconds_to_unready(probe)) <= max(
        grace, _ADVISED_SECONDS
    ):
        return
    yield Finding(
        Severity.INFO if profile.alone else Severity.WARNING,
        f"The readiness probe of {quoted(profile.app['name'])} takes {duration(seconds)} to fail, longer "
        f"than the {duration(grace)} grace period, and a broken pod gets requests all that time.",
        f"{annotate(profile, unready_seconds=_ADVISED_SECONDS)}, or lower periodSeconds or failureThreshold.",
        profile.locate(profile.app, "readinessProbe"),
    )


def slow_hang_restart(profile: PodProfile) -> Iterator[Finding]:
    """A hung container waits out a long grace period before it is restarted."""
    for container in (profile.app, *profile.containers):
        if not container.get("livenessProbe") or container["name"] in MESH_PROXIES:
            continue
        grace, sleep = profile.hang_grace(container), profile.sleeps(container) or 0
        if grace - sleep > _LONG_GRACE_SECONDS:
            yield Finding(
                Severity.WARNING,
                f"If container {quoted(container['name'])} hangs, it ignores SIGTERM, and is restarted only "
                f"{duration(grace)} after its liveness probe has failed.",
                f"{annotate(profile, liveness_grace_seconds=_ADVISED_SECONDS)}, or set "
                f"livenessProbe.{GRACE}: {sleep + _ADVISED_SECONDS}.",
                profile.locate(container, "livenessProbe"),
            )
            return  # One annotation covers them all.


def liveness_style_path(profile: PodProfile) -> str | None:
    path: str = dig(profile.app, "readinessProbe", "httpGet", "path") or ""
    chosen = profile.with_steadypod and profile.source.context.settings.readiness_path
    return path if profile.serves and not chosen and _LIVENESS_STYLE.fullmatch(path) else None
