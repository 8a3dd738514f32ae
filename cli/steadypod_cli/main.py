"""The `steadypod` command. Each command imports what it needs when it runs, so that all start quickly."""

import typer

from steadypod_cli import commands, server_commands

app = typer.Typer(
    help="Keep Kubernetes workloads serving through rollouts, drains and node loss.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)
for command in (commands.check, commands.preview, commands.status, commands.drill):
    app.command()(command)
for service in (
    server_commands.webhook,
    server_commands.operator,
    server_commands.agent,
    server_commands.settle,
):
    app.command(rich_help_panel="Run by the chart")(service)
