"""The report for a terminal."""

from collections import Counter, defaultdict

from steadypod.model.decisions import Why, capitalised
from steadypod_cli.analysis.findings import RULES
from steadypod_cli.analysis.forecast import HANGING_CONNECTIONS, TITLES, Verdict
from steadypod_cli.check.assessment import Assessment, CheckReport
from steadypod_cli.manifests.located import Unjudged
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
_COLUMN = 34
_EXAMPLES = 3
_WORKLOADS_A_PAGE = 200


def show(report: CheckReport, *, in_full: bool) -> None:
    page = Page()
    for number, workload in enumerate(report.workloads if in_full else (), 1):
        _write(page, workload)
        if number % _WORKLOADS_A_PAGE == 0:
            page.show()
    for key, why in report.skipped if in_full else ():
        page.paragraph(f"Skipped {key.kind} {key.namespace}/{key.name}, as {why}.", style="dim")
    _write_unjudged(page, report.unjudged, None if in_full else _EXAMPLES)
    if len(report.workloads) > 1 or not in_full:
        _write_summary(page, report.workloads)
    tally = Counter(finding.severity for finding in report.findings)
    parts = ", ".join(f"{tally[each]:,} {each}" for each in reversed(Severity) if tally[each])
    outcome = f"{count(tally.total(), 'finding')} ({parts})" if tally else "no findings"
    gaps = f"; {len(report.unjudged):,} not judged" if report.unjudged else ""
    if report.workloads:
        page.line((f"{count(len(report.workloads), 'workload')}, {outcome}{gaps}.", "bold"))
        page.line(("Forecasts are for new connections; `steadypod drill` tests kept-alive ones too.", "dim"))
        if not report.has_agent:
            page.paragraph(f"{capitalised(HANGING_CONNECTIONS)}.", style="dim")
    elif not (report.errors or report.unjudged):
        page.line("No workloads found.")
    page.show()


def _write_unjudged(page: Page, unjudged: list[Unjudged], most: int | None) -> None:
    by_cause: dict[str, list[Unjudged]] = defaultdict(list)
    for each in unjudged:
        by_cause[each.why].append(each)
    for why, group in by_cause.items():
        page.paragraph(why, lead=("Not judged: ", "bold yellow"))
        for each in group[:most]:
            page.line(f"  {each.what}", (f"  {each.location}" if each.location else "", "dim"))
        if most and len(group) > most:
            page.line((f"  and {len(group) - most:,} more", "dim"))
        page.line()


def _write_summary(page: Page, workloads: list[Assessment]) -> None:
    """Each rule once, with the workloads that it was found in."""
    names: dict[tuple[Severity, str], list[str]] = defaultdict(list)
    for workload in workloads:
        for severity, rule in dict.fromkeys((finding.severity, rule) for rule, finding in workload.findings):
            names[severity, rule].append(workload.key.name)
    for (severity, rule), found in sorted(names.items(), key=lambda each: (-each[0][0].rank, -len(each[1]))):
        page.line(
            (severity, _SEVERITY_STYLES[severity]),
            (f" {rule}", "bold"),
            f" in {count(len(found), 'workload')}",
        )
        different = list(dict.fromkeys(found))
        examples = ", ".join(different[:_EXAMPLES]) + (", ..." if different[_EXAMPLES:] else "")
        page.paragraph(f"{RULES[rule].__doc__} ({examples})", lead="  ", style="dim")
    if names:
        page.line()


def _write(page: Page, workload: Assessment) -> None:
    page.line((workload.title, "bold"), (f"  {workload.location}" if workload.location else "", "dim"))
    if workload.forecast:
        headings = ("Without steadypod", "Now, with it") if workload.protected else ("Now", "With steadypod")
        page.line(" " * 13, (f"{headings[0]:<{_COLUMN}}{headings[1]}", "dim"))
    unknowns: dict[Why, None] = {}
    for scenario, (stock, admitted) in workload.forecast.items():
        page.line(
            f"  {TITLES[scenario]:<11}",
            (f"{stock.summary:<{_COLUMN - 1}} ", _VERDICT_STYLES[stock.verdict]),
            (admitted.summary, _VERDICT_STYLES[admitted.verdict]),
        )
        unknowns |= {
            each.why: None for each in (stock, admitted) if each.verdict is Verdict.UNKNOWN and each.why
        }
    for why in unknowns:
        page.paragraph(f"{capitalised(why.cause)}.", lead=("  Unknown    ", "dim"), style="dim")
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
