"""The report for a terminal."""

from collections import Counter

from steadypod.model.decisions import capitalised
from steadypod_cli.analysis.forecast import HANGING_CONNECTIONS, Verdict
from steadypod_cli.check.assessment import Assessment, CheckReport
from steadypod_cli.manifests.located import locate
from steadypod_cli.severity import Severity
from steadypod_cli.terminal import Page, count

_SEVERITY_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.INFO: "bold blue"}
_VERDICT_STYLES = {
    Verdict.SAFE: "green",
    Verdict.UNKNOWN: "",
    Verdict.ERRORS: "yellow",
    Verdict.OUTAGE: "red",
    Verdict.BLOCKED: "red",
}
_SCENARIOS = {"rollout": "Rollout", "drain": "Node drain", "hang": "Hang", "node-loss": "Node loss"}
_COLUMN = 34


def show(report: CheckReport) -> None:
    page = Page()
    for workload in report.workloads:
        _write(page, workload)
    for key, why in report.skipped:
        page.paragraph(f"Skipped {key.kind} {key.namespace}/{key.name}, as {why}.", style="dim")
    tally = Counter(finding.severity for finding in report.findings)
    parts = ", ".join(f"{tally[each]:,} {each}" for each in reversed(Severity) if tally[each])
    outcome = f"{count(tally.total(), 'finding')} ({parts})" if tally else "no findings"
    if report.workloads:
        page.line((f"{count(len(report.workloads), 'workload')}, {outcome}.", "bold"))
        page.line(("Forecasts are for new connections; `steadypod drill` tests kept-alive ones too.", "dim"))
        if not report.has_agent:
            page.paragraph(f"{capitalised(HANGING_CONNECTIONS)}.", style="dim")
    elif not report.errors:
        page.line("No workloads found.")
    page.show()


def _write(page: Page, workload: Assessment) -> None:
    source = workload.source
    location = locate(source.obj)
    page.line((source.title, "bold"), (f"  {location}" if location else "", "dim"))
    if workload.forecast:
        headings = ("Without steadypod", "Now, with it") if source.protected else ("Now", "With steadypod")
        page.line(" " * 13, (f"{headings[0]:<{_COLUMN}}{headings[1]}", "dim"))
    for scenario, (stock, admitted) in workload.forecast.items():
        page.line(
            f"  {_SCENARIOS[scenario]:<11}",
            (f"{stock.summary:<{_COLUMN - 1}} ", _VERDICT_STYLES[stock.verdict]),
            (admitted.summary, _VERDICT_STYLES[admitted.verdict]),
        )
    for rule, finding in workload.findings:
        page.line()
        page.line(
            (f"  {finding.severity}", _SEVERITY_STYLES[finding.severity]),
            (f" {rule}", "bold"),
            (f"  {finding.location}" if finding.location else "", "dim"),
        )
        page.paragraph(finding.message, lead="    ")
        page.paragraph(finding.fix, lead=("    Fix: ", "green"))
    page.line()
