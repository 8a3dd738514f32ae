"""From the arguments to the exit code."""

import asyncio
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from rich.console import Console
from rich.text import Text

from steadypod_cli.cluster import Cluster, with_cluster
from steadypod_cli.drill import page, text
from steadypod_cli.drill.plan import DrillPlan, DrillRequest, make
from steadypod_cli.drill.result import Result
from steadypod_cli.drill.runner import Progress, Runner
from steadypod_cli.errors import UserError
from steadypod_cli.options import Scope
from steadypod_cli.terminal import Page, print_json

_INTERRUPTED = 130


def run(scope: Scope, request: DrillRequest, html: Path | None, *, ask: bool, as_json: bool) -> int:
    async def prepare(cluster: Cluster) -> tuple[DrillPlan, str]:
        return await make(cluster, request), cluster.api.transport.server

    async def carry_out(cluster: Cluster) -> Result:
        _cancel_on_signals()
        with _progress() as progress:
            return await Runner(cluster.api, plan, progress).run()

    if html and not os.access(html.parent, os.W_OK):
        raise UserError(f"cannot write {html}: its folder is missing or read-only")
    plan, server = with_cluster(scope, prepare)
    if ask:
        _confirm(plan, server)
    try:
        result = with_cluster(scope, carry_out)
    except asyncio.CancelledError:
        return _INTERRUPTED
    if as_json:
        print_json(result.as_json())
    else:
        text.show(result)
    if html:
        try:
            html.write_text(page.render(result), encoding="utf-8")
        except OSError as error:
            raise UserError(f"cannot write {html}: {error.strerror}") from None
    return int(result.failed.total() > 0 or not result.recovered)


def _confirm(plan: DrillPlan, server: str) -> None:
    notice = Page(stderr=True)
    notice.paragraph(
        f"This will {plan.disruption} of {plan.source.title} on {server}, while a new pod sends "
        f"{2 * plan.request.rate} requests a second to {plan.url}. Real clients may see failures."
    )
    notice.show()
    try:
        agreed = typer.confirm("Go ahead?", err=True)
    except typer.Abort, RuntimeError:  # The second, if standard input is closed.
        agreed = False
    if not agreed:
        raise UserError("nothing was done; --yes skips the question")


def _cancel_on_signals() -> None:
    """Unwind on the first signal and ignore any more, so that the load pod is always removed."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()

    def cancel_once() -> None:
        if task and not task.cancelling():
            task.cancel()

    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(cancel_once))


@contextmanager
def _progress() -> Iterator[Progress]:
    """A spinner on a terminal; elsewhere, a line for each new stage."""
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status("") as status:
            yield lambda stage, counts: status.update(Text(_joined(stage, counts)))
        return
    stages = [""]

    def log(stage: str, counts: str) -> None:
        if stage != stages[-1]:
            stages.append(stage)
            print(_joined(stage, counts), file=sys.stderr)

    yield log


def _joined(stage: str, counts: str) -> str:
    return f"{stage}; {counts}" if counts else stage
