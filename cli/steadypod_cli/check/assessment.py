"""All that `check` has to say, before it is put into any format."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

from steadypod.kube.objects import Key, controller_of
from steadypod.kube.pods import untouchable_because
from steadypod_cli.analysis import findings, forecast
from steadypod_cli.analysis.findings.finding import Finding
from steadypod_cli.analysis.forecast import Outlook
from steadypod_cli.analysis.inventory import Inventory
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.manifests.located import InputError, Location, Unjudged, locate, origin_of
from steadypod_cli.parallel import map_over_cores

_BATCH = 2500
type Forecast = dict[str, tuple[Outlook, Outlook]]


class Assessment(NamedTuple):
    key: Key
    location: Location | None
    rendered_by: str
    protected: bool
    findings: list[tuple[str, Finding]]
    forecast: Forecast
    """For each scenario, the outlook without steadypod and with it."""

    @property
    def title(self) -> str:
        return f"{self.key.kind} {self.key.namespace}/{self.key.name}"


@dataclass
class CheckReport:
    workloads: list[Assessment] = field(default_factory=list)
    skipped: list[tuple[Key, str]] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    has_agent: bool = False

    @property
    def findings(self) -> list[Finding]:
        return [finding for workload in self.workloads for _, finding in workload.findings]


def assess(inventory: Inventory, ignored: Collection[str], *, services_known: bool) -> CheckReport:
    """It takes the sources out of the inventory, so that their memory serves for the assessments."""
    report, judge = CheckReport(unjudged=list(inventory.unjudged)), partial(_assess, ignored, services_known)
    while batch := inventory.sources[:_BATCH]:
        del inventory.sources[:_BATCH]
        causes = list(map(_skipped_because, batch))
        report.skipped += [(each.key, why) for each, why in zip(batch, causes, strict=True) if why]
        judged = [each for each, why in zip(batch, causes, strict=True) if not why]
        report.workloads += map_over_cores(judge, judged, least_each=100)
    return report


def _skipped_because(source: PodSource) -> str | None:
    return (
        "it runs to completion" if source.key.kind.endswith("Job") else untouchable_because(source.template)
    )


def _assess(ignored: Collection[str], services_known: bool, source: PodSource) -> Assessment:
    stock, origin = PodProfile(source, source.pod, services_known), origin_of(source.obj)
    outlooks: Forecast = {}
    # What becomes of a pod depends on its owner, so there is no telling without it.
    if not (source.key.kind == "Pod" and controller_of(source.obj)):
        outlooks = _paired(tuple(forecast.of(stock).items()), tuple(forecast.of(stock.admitted).values()))
    found = findings.find(stock.admitted if source.protected else stock, ignored)
    rendered_by = origin.rendered_by if origin else ""
    return Assessment(source.key, locate(source.obj), rendered_by, source.protected, found, outlooks)


@lru_cache(maxsize=1024)
def _paired(stock: tuple[tuple[str, Outlook], ...], admitted: tuple[Outlook, ...]) -> Forecast:
    """Many workloads get the same forecast. One copy of it saves memory, and traffic between processes."""
    return {name: (outlook, other) for (name, outlook), other in zip(stock, admitted, strict=True)}
