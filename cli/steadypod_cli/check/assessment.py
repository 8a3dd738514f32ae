"""All that `check` has to say, before it is put into any format."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from steadypod.kube.objects import Key, controller_of
from steadypod.kube.pods import untouchable_because
from steadypod_cli.analysis import findings
from steadypod_cli.analysis.findings.finding import Finding
from steadypod_cli.analysis.forecast import SCENARIOS, Outlook
from steadypod_cli.analysis.inventory import Inventory, PodSource
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.manifests.located import InputError


class Assessment(NamedTuple):
    source: PodSource
    findings: list[tuple[str, Finding]]
    forecast: dict[str, tuple[Outlook, Outlook]]
    """For each scenario, the outlook without steadypod and with it."""


@dataclass
class CheckReport:
    workloads: list[Assessment] = field(default_factory=list)
    skipped: list[tuple[Key, str]] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    has_agent: bool = False

    @property
    def findings(self) -> list[Finding]:
        return [finding for workload in self.workloads for _, finding in workload.findings]


def assess(inventory: Inventory, ignored: Collection[str], *, services_known: bool) -> CheckReport:
    report = CheckReport(skipped=list(inventory.skipped))
    for source in inventory.sources:
        why = "it runs to completion" if source.key.kind.endswith("Job") else untouchable_because(source.pod)
        if why:
            report.skipped.append((source.key, why))
            continue
        stock = PodProfile(source, source.pod, services_known)
        admitted = stock.admitted()
        # What becomes of a pod depends on its owner, so there is no telling without it.
        scenarios = {} if source.key.kind == "Pod" and controller_of(source.obj) else SCENARIOS
        forecast = {name: (outlook(stock), outlook(admitted)) for name, outlook in scenarios.items()}
        found = findings.find(admitted if source.protected else stock, ignored)
        report.workloads.append(Assessment(source, found, forecast))
    return report
