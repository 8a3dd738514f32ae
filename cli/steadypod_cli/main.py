"""The `steadypod` command. Each command imports what it needs when it runs, so that all start quickly."""

import errno
import os
import sys
from typing import Annotated

import typer

from steadypod_cli import commands, server_commands

app = typer.Typer(
    help="Keep Kubernetes workloads serving through rollouts, drains and node loss.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"steadypod {version('steadypod')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if os.environ.get("COLUMNS", "").strip("0") == "":  # Rich would print nothing at a width of 0.
        os.environ.pop("COLUMNS", None)
    if sys.stdout is None:
        print("error: standard output is closed", file=sys.stderr)
        sys.exit(2)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE, errno.EBADF, errno.EIO):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        if error.errno != errno.EPIPE:  # The reader has seen enough.
            print(f"error: cannot write the output: {error.strerror}", file=sys.stderr)
        sys.exit(2)


for command in (commands.check, commands.preview, commands.status, commands.drill):
    app.command()(command)
for service in (
    server_commands.webhook,
    server_commands.operator,
    server_commands.settle,
    server_commands.verify,
):
    app.command(rich_help_panel="Run by the chart")(service)
