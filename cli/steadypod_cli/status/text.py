"""The status for a terminal."""

from collections.abc import Sequence

from steadypod.kube.objects import Json, parse_time
from steadypod_cli.status.summary import Explained, State, Summary
from steadypod_cli.terminal import Page, Span, duration

_STYLES = {State.PROTECTED: "green", State.PARTLY: "yellow", State.DRY_RUN: "cyan", State.OFF: "dim"}
_MOST_PODS = 20


def show_overview(summaries: list[Summary], *, with_namespace: bool) -> None:
    page = Page()
    rows: list[list[Span]] = [
        [
            each.namespace,
            f"{each.kind.lower()}/{each.name}",
            f"{each.ready}/{each.desired}",
            (each.state, _STYLES[each.state]),
        ]
        for each in summaries
    ]
    heading: list[Span] = [(title, "bold") for title in ("NAMESPACE", "WORKLOAD", "READY", "STATE")]
    if summaries:
        page.table([row if with_namespace else row[1:] for row in (heading, *rows)])
    else:
        page.line("No workloads found.")
    for each in summaries:
        handovers = [
            f"{handover.pod} is being handed over ({handover.cause})." for handover in each.handovers
        ]
        lines = [*each.blockers, *handovers, *each.ignored, *each.notes]
        _section(page, f"{each.kind} {each.namespace}/{each.name}", lines)
    page.show()


def show_one(summary: Summary, events: list[Json], now: float) -> None:
    page = Page()
    page.line(
        (f"{summary.kind} {summary.namespace}/{summary.name}", "bold"),
        f"  {summary.ready}/{summary.desired} ready",
    )
    page.paragraph(summary.reason, lead=(f"{summary.state.capitalize()}: ", _STYLES[summary.state]))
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
