"""The result for a terminal."""

import math

from steadypod_cli.drill.result import CLIENTS, Phase, Result, Stretch
from steadypod_cli.terminal import Page, Span

_LABEL = 18
_BARS = "·▁▂▃▄▅▆▇█"
_PHASES: dict[Phase, tuple[str, str]] = {
    Phase.NOT_READY: ("┄", "cyan"),
    Phase.READY: ("━", "green"),
    Phase.STOPPING: ("╍", "yellow"),
}
_MOST_PODS = 24


def show(result: Result) -> None:
    page = Page()
    page.line((result.title, "bold"))
    page.line((f"{result.date} on {result.cluster}", "dim"))
    page.line()
    for client, label in CLIENTS.items():
        failed = result.failed[client]
        causes = result.causes_in_words(client)
        counts = f"{failed:,} of {result.sent[client]:,} failed" + (f" ({causes})" if causes else "")
        page.paragraph(counts, lead=label.ljust(_LABEL), style="red" if failed else "green")
    if result.exits:
        page.paragraph(result.exits_in_words, lead="Old pods".ljust(_LABEL))
    page.line("Forecast".ljust(_LABEL), (result.forecast.summary, "dim"))
    page.line()
    _timeline(page, result, page.width - _LABEL - 1)
    for advice in result.advice:
        page.line()
        page.paragraph(advice, lead=("Fix: ", "green"))
    page.show()


def _timeline(page: Page, result: Result, width: int) -> None:
    histograms = {client: result.histogram(client, width) for client in CLIENTS}
    peak = max(1, *map(max, histograms.values()))
    for client, label in CLIENTS.items():
        bars = ((_BARS[math.ceil(each / peak * 8)], "red" if each else "dim") for each in histograms[client])
        page.line(label.ljust(_LABEL), *bars)
    lives = result.lives()
    for pod, life in list(lives.items())[:_MOST_PODS]:
        name = pod if len(pod) < _LABEL else f"…{pod[2 - _LABEL :]}"
        page.line((name.ljust(_LABEL), "dim"), *_life(result, life, width))
    if len(lives) > _MOST_PODS:
        page.line((f"and {len(lives) - _MOST_PODS} more pods; --html draws all", "dim"))
    axis = ""
    for tick in result.ticks():
        longer = axis.ljust(result.bucket(tick, width)) + f"╵{tick} s"
        axis = longer if len(longer) <= width else axis
    page.line(" " * _LABEL, (axis, "dim"))
    legend = [
        span for phase, (mark, style) in _PHASES.items() for span in ((f"  {mark * 2}", style), f" {phase}")
    ]
    page.line(" " * _LABEL, ("▂▆", "red"), " failures", *legend)


def _life(result: Result, life: list[Stretch], width: int) -> list[Span]:
    cells: list[Span] = [" "] * width
    last = 0
    for start, end, phase in life:
        first, last = result.bucket(start, width), result.bucket(end, width) + 1
        cells[first:last] = [_PHASES[phase]] * (last - first)
    return cells[:last]
