"""The result as one HTML file, which loads nothing and runs no script."""

from html import escape
from importlib.resources import files
from string import Template

from steadypod_cli.drill.result import CLIENTS, Result, Stretch
from steadypod_cli.load import Client

_BUCKETS = 160


def render(result: Result) -> str:
    peak = max(1, *(max(result.histogram(client, _BUCKETS)) for client in CLIENTS))
    rows = [_row(label, _bars(result, client, peak), "failures") for client, label in CLIENTS.items()]
    rows += [
        _row(pod, "".join(_stretch(result, each) for each in life), "pod")
        for pod, life in result.lives().items()
    ]
    advice = "".join(f"<li>{escape(each)}</li>" for each in result.advice)
    return Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).substitute(
        title=escape(result.title),
        date=result.date,
        cluster=escape(result.cluster),
        exits=escape(result.exits_in_words or "not seen to exit"),
        url=escape(result.url),
        seconds=f"{result.end:.0f}",
        forecast=escape(result.forecast.summary),
        cards="".join(_card(result, client, label) for client, label in CLIENTS.items()),
        rows="\n".join(rows),
        ticks="".join(
            f'<span style="left:{result.share(each):.2%}">{each} s</span>' for each in result.ticks()
        ),
        advice=f"<h2>What would cure it</h2><ul>{advice}</ul>" if advice else "",
    )


def _card(result: Result, client: Client, label: str) -> str:
    failed = result.failed[client]
    return (
        f'<div class="card {"bad" if failed else "good"}"><h2>{label}</h2>'
        f"<p><strong>{failed:,}</strong> of {result.sent[client]:,} failed</p>"
        f"<small>{escape(result.causes_in_words(client))}</small></div>"
    )


def _row(label: str, marks: str, kind: str) -> str:
    text = escape(label)
    return f'<div class="row {kind}"><span title="{text}">{text}</span><div>{marks}</div></div>'


def _bars(result: Result, client: Client, peak: int) -> str:
    seconds = (result.end - result.start) / _BUCKETS
    return "".join(
        f'<i style="left:{index / _BUCKETS:.2%};width:{1 / _BUCKETS:.2%};height:{number / peak:.0%}" '
        f'title="{number} failed at {result.start + index * seconds:.1f} s"></i>'
        for index, number in enumerate(result.histogram(client, _BUCKETS))
        if number
    )


def _stretch(result: Result, stretch: Stretch) -> str:
    start, end, phase = stretch
    left, right = result.share(start), result.share(end)
    return (
        f'<i class="{phase.replace(" ", "-")}" style="left:{left:.2%};width:{right - left:.2%}" '
        f'title="{phase} from {start:.1f} s to {end:.1f} s"></i>'
    )
