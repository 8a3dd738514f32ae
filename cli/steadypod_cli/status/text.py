"""The status for a terminal."""

from collections.abc import Sequence

from steadypod.kube.objects import Json, parse_time
from steadypod_cli.analysis.forecast import TITLES
from steadypod_cli.status.coverage import Covered
from steadypod_cli.status.summary import Explained, State, Summary
from steadypod_cli.terminal import Page, Span, count, duration

_STYLES = {State.PROTECTED: "green", State.PARTLY: "yellow", State.DRY_RUN: "cyan", State.OFF: "dim"}
_COVERED_STYLES = {Covered.YES: "green", Covered.NO: "red", Covered.UNKNOWN: "yellow"}
_MOST_PODS = 20


def show_overview(
    summaries: list[Summary], totals: dict[str, dict[str, int]], *, with_namespace: bool
) -> None:
    page = Page()
    rows: list[list[Span]] = [
        [
            each.namespace,
            f"{each.kind.lower()}/{each.name}",
            f"{each.ready}/{each.desired}",
            (each.state, _STYLES[each.state]),
            *((cover.covered, _COVERED_STYLES[cover.covered]) for cover in each.coverage.values()),
        ]
        for each in summaries
    ]
    heading = _titles("NAMESPACE", "WORKLOAD", "READY", "STATE", *map(str.upper, totals))
    if summaries:
        page.table([row if with_namespace else row[1:] for row in (heading, *rows)])
    if not (total := sum(totals["rollout"].values())):
        page.line("No workloads found.")
    else:
        _heading(page, f"Of {count(total, 'workload')}")
        page.table(
            [
                [
                    TITLES[name],
                    f"{each['yes']:,} covered",
                    f"{each['no']:,} not",
                    f"{each['unknown']:,} unknown",
                ]
                for name, each in totals.items()
            ],
            2,
        )
    for each in summaries:
        _section(page, _title(each), [*each.blockers, *_handovers(each), *each.ignored, *each.notes])
    page.show()


def show_node(node: str, summaries: list[Summary], bare_pods: list[str]) -> None:
    page, by_risk = Page(), sorted(summaries, key=lambda each: each.coverage["drain"].covered is Covered.YES)
    page.line((f"Node {node}", "bold"), f"  {count(len(summaries), 'workload')}")
    rows: list[list[Span]] = [
        [
            each.namespace,
            f"{each.kind.lower()}/{each.name}",
            f"{sum(pod.node == node for pod in each.pods)} of {len(each.pods)}",
            (each.coverage["drain"].summary, _COVERED_STYLES[each.coverage["drain"].covered]),
        ]
        for each in by_risk
    ]
    if rows:
        page.line()
        page.table([_titles("NAMESPACE", "WORKLOAD", "PODS HERE", "IN A DRAIN"), *rows])
    _section(
        page, "Why", [f"{_title(each)}: {why}." for each in by_risk if (why := each.coverage["drain"].reason)]
    )
    _section(page, "Bare pods, which a drain deletes for good, and only with --force", bare_pods)
    delays = [
        f"{_title(each)}: {line}"
        for each in summaries
        for line in (*each.coverage["drain"].blockers, *_handovers(each, node), *_stopping(each, node))
    ]
    _section(page, "What holds up a drain now", delays or ["Nothing."], "bold red" if delays else "bold")
    page.show()


def _title(summary: Summary) -> str:
    return f"{summary.kind} {summary.namespace}/{summary.name}"


def _titles(*titles: str) -> list[Span]:
    return [(title, "bold") for title in titles]


def _handovers(summary: Summary, node: str = "") -> list[str]:
    here = {pod.name for pod in summary.pods if node in ("", pod.node)}
    return [
        f"{each.pod} is being handed over ({each.cause}), until {each.deadline} at the latest."
        for each in summary.handovers
        if each.pod in here
    ]


def _stopping(summary: Summary, node: str) -> list[str]:
    pods = (pod for pod in summary.pods if pod.node == node and pod.state in ("Stopping", "Terminating"))
    return [f"{pod.name} is still stopping." for pod in pods]


def show_one(summary: Summary, events: list[Json], now: float) -> None:
    page = Page()
    page.line(
        (_title(summary), "bold"),
        f"  {summary.ready}/{summary.desired} ready",
    )
    page.paragraph(summary.reason, lead=(f"{summary.state.capitalize()}: ", _STYLES[summary.state]))
    _heading(page, "Coverage")
    for name, cover in summary.coverage.items():
        lead = (f"  {TITLES[name]:<12}{cover.covered:<9}", _COVERED_STYLES[cover.covered])
        page.paragraph(": ".join(filter(None, (cover.summary, cover.reason))), lead=lead)
    _section(page, "Blockers", summary.blockers, "bold red")
    if chosen := [each for each in summary.settings if each.source != "default"]:
        _heading(page, "Settings")
        page.table(
            [[each.name, _spelled(each.value), (f"from the {each.source}", "dim")] for each in chosen], 2
        )
        page.line(("  The rest have their defaults; -o json lists all.", "dim"))
    _section(page, "Ignored annotations", summary.ignored, "bold yellow")
    _explain(
        page, "A new pod would get" if summary.state is State.DRY_RUN else "Protections", summary.protections
    )
    _explain(page, "Skipped", summary.skipped)
    _pods(page, summary)
    if summary.handovers:
        _heading(page, "Handovers")
        page.table(
            [[each.pod, each.cause, each.stage, f"until {each.deadline}"] for each in summary.handovers], 2
        )
    _section(page, "Notes", summary.notes)
    if news := [each for each in events if each["message"] not in summary.notes]:
        _heading(page, "Latest from steadypod")
    for event in news:
        age = f"{duration(max(now - parse_time(event['time']), 0))} ago"
        page.paragraph(event["message"], lead=(f"  {age:<13}", "dim"))
    page.show()


def _pods(page: Page, summary: Summary) -> None:
    if not summary.pods:
        return
    _heading(page, "Pods")
    troubled_first = sorted(summary.pods, key=lambda pod: pod.state == "Ready" and not pod.lacks)
    rows: list[list[Span]] = [
        [
            pod.name,
            (pod.state, "green" if pod.state == "Ready" else "yellow"),
            (pod.node, "dim"),
            (f"lacks {', '.join(pod.lacks)}" if pod.lacks else "", "yellow"),
        ]
        for pod in troubled_first[:_MOST_PODS]
    ]
    page.table(rows, 2)
    if len(summary.pods) > _MOST_PODS:
        page.line((f"  and {len(summary.pods) - _MOST_PODS} more", "dim"))


def _explain(page: Page, title: str, items: list[Explained]) -> None:
    if items:
        _heading(page, title)
    for item in items:
        page.paragraph(item.reason, lead=f"  {item.rule:<13}")


def _section(page: Page, title: str, lines: Sequence[str], style: str = "bold") -> None:
    if lines:
        _heading(page, title, style)
    for line in lines:
        page.paragraph(line, lead="  - ")


def _heading(page: Page, title: str, style: str = "bold") -> None:
    page.line()
    page.line((title, style))


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
