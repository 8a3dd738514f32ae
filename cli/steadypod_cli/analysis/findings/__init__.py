"""What is wrong with a workload as it stands. One function holds each rule, under the rule's name."""

import re
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches

from steadypod.kube.objects import annotations_of, quoted
from steadypod_cli.analysis.findings import annotations, availability, probes, stopping
from steadypod_cli.analysis.findings.finding import Finding
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.manifests.located import locate
from steadypod_cli.severity import Severity

# Outside the settings' prefix, where the operator would report it as unknown.
IGNORE = "check.steadypod.dev/ignore"

RULES: dict[str, Callable[[PodProfile], Iterable[Finding]]] = {
    rule.__name__.replace("_", "-"): rule
    for rule in (
        annotations.bad_annotation,
        annotations.ineffective_annotation,
        availability.budget_blocks_drain,
        availability.budget_pins_node,
        availability.recreate_downtime,
        availability.rolling_downtime,
        availability.rollout_deadlock,
        availability.unready_pods_served,
        stopping.sleep_uses_up_grace,
        stopping.no_drain,
        stopping.short_drain,
        stopping.sidecar_dies_first,
        probes.no_readiness_probe,
        probes.liveness_style_readiness,
        probes.slow_readiness,
        probes.slow_hang_restart,
        availability.slow_failover,
        availability.outage,
    )
}


def find(profile: PodProfile, ignored: Collection[str]) -> list[tuple[str, Finding]]:
    """Each finding with the name of its rule, the most severe first."""
    text = (
        f"{annotations_of(profile.source.obj).get(IGNORE, '')} {annotations_of(profile.pod).get(IGNORE, '')}"
    )
    silenced = dict.fromkeys(re.findall(r"[^\s,;\[\]\"']+", text.lower()))
    found = [
        (name, finding)
        for name, rule in RULES.items()
        if name not in silenced and name not in ignored
        for finding in rule(profile)
    ]
    if unknown := next((name for name in silenced if name not in RULES), None):
        finding = Finding(
            Severity.WARNING,
            f"{IGNORE} names {quoted(unknown)}, which is no rule, and so silences nothing.",
            f"The nearest rule is {nearest_rule(unknown)}.",
            locate(profile.source.obj, "metadata", "annotations", IGNORE),
        )
        found.append(("bad-annotation", finding))
    return sorted(found, key=lambda each: -each[1].severity.rank)


def nearest_rule(name: str) -> str:
    return get_close_matches(name[:100], RULES, n=1, cutoff=0)[0]
