"""The commands that people run: their arguments, and nothing else."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from steadypod_cli.errors import UserError
from steadypod_cli.options import (
    AllNamespaces,
    Format,
    InstalledIn,
    Kubeconfig,
    KubeContext,
    Namespace,
    Output,
    Scope,
)
from steadypod_cli.server_commands import DEFAULT_NAMESPACE
from steadypod_cli.severity import Severity

_LOAD = "Load"


class CheckFormat(StrEnum):
    TEXT = "text"
    SUMMARY = "summary"
    JSON = "json"
    SARIF = "sarif"


class FailOn(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    NEVER = "never"


def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            readable=False,
            help="Files, folders, charts, overlays or -. With --cluster, KIND/NAME.",
        ),
    ] = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Check live workloads.")] = False,
    fail_on: Annotated[
        FailOn, typer.Option(case_sensitive=False, help="The least severity that gives exit code 1.")
    ] = FailOn.INFO,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE", help="Silence a rule.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Leave out matching files and folders.")
    ] = None,
    output: Annotated[
        CheckFormat, typer.Option("--output", "-o", case_sensitive=False, help="The report's format.")
    ] = CheckFormat.TEXT,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    context: KubeContext = None,
    kubeconfig: Kubeconfig = None,
    installed_in: InstalledIn = DEFAULT_NAMESPACE,
) -> None:
    """Find what makes workloads drop requests, and forecast their outages."""
    from steadypod_cli.check import command

    with _as_a_command():
        ignored = command.rule_names(ignore or ())
        if cluster:
            from steadypod_cli.check.live import check_cluster

            scope = Scope(kubeconfig, context, namespace, all_namespaces, installed_in)
            report = check_cluster(scope, [path.as_posix() for path in paths or ()], ignored)
        elif all_namespaces or context or kubeconfig:
            raise UserError("-A, --context and --kubeconfig need --cluster")
        elif paths:
            report = command.check_files(paths, namespace or "default", ignored, exclude or ())
        else:
            raise UserError("give files, folders or - for standard input, or use --cluster")
    raise typer.Exit(command.conclude(report, output, None if fail_on is FailOn.NEVER else Severity(fail_on)))


def preview(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", readable=False, help="Files, folders or -.")],
    output: Output = Format.TEXT,
    namespace: Namespace = None,
) -> None:
    """Show the pod that each workload would get, as if it had opted in."""
    from steadypod_cli.preview.command import run

    raise typer.Exit(run(paths, namespace or "default", as_json=output is Format.JSON))


def status(
    subject: Annotated[
        str | None, typer.Argument(metavar="KIND/NAME", help="Such as deploy/web, or node/NAME.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCENARIO", help="Exit with 1 unless rollout, drain, node-loss or all is covered."
        ),
    ] = None,
    uncovered: Annotated[bool, typer.Option("--uncovered", help="List only workloads with a gap.")] = False,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    context: KubeContext = None,
    kubeconfig: Kubeconfig = None,
    installed_in: InstalledIn = DEFAULT_NAMESPACE,
) -> None:
    """Show what is covered, what was skipped and why, and what blocks a rollout or a drain."""
    from steadypod_cli.status.command import StatusRequest, run

    with _as_a_command():
        scope = Scope(kubeconfig, context, namespace, all_namespaces, installed_in)
        code = run(scope, StatusRequest(subject, require or (), uncovered, output is Format.JSON))
    raise typer.Exit(code)


def drill(
    workload: Annotated[str, typer.Argument(metavar="KIND/NAME", help="Such as deploy/web.")],
    evict: Annotated[bool, typer.Option("--evict", help="Evict one pod, rather than restart all.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the report here.")] = None,
    timeout: Annotated[int, typer.Option(min=1, max=3600, help="Seconds to wait for recovery.")] = 600,
    service: Annotated[
        str | None, typer.Option(rich_help_panel=_LOAD, help="If several select the pods.")
    ] = None,
    port: Annotated[
        str | None, typer.Option(rich_help_panel=_LOAD, help="The Service's, by name or number.")
    ] = None,
    path: Annotated[
        str, typer.Option(rich_help_panel=_LOAD, help="The path to GET, or the gRPC method.")
    ] = "/",
    https: Annotated[
        bool, typer.Option("--https", rich_help_panel=_LOAD, help="Use TLS on any port.")
    ] = False,
    grpc: Annotated[
        bool, typer.Option("--grpc", rich_help_panel=_LOAD, help="Make gRPC calls on any port.")
    ] = False,
    rate: Annotated[
        int, typer.Option(min=1, max=500, rich_help_panel=_LOAD, help="Requests a second, for each client.")
    ] = 50,
    image: Annotated[
        str | None, typer.Option(rich_help_panel=_LOAD, help="By default, the installed one.")
    ] = None,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    context: KubeContext = None,
    kubeconfig: Kubeconfig = None,
    installed_in: InstalledIn = DEFAULT_NAMESPACE,
) -> None:
    """Disrupt a workload under load, and count the requests that fail."""
    from steadypod_cli.drill.command import run
    from steadypod_cli.drill.plan import DrillRequest

    with _as_a_command():
        scope = Scope(kubeconfig, context, namespace, False, installed_in)
        request = DrillRequest(workload, evict, timeout, service, port, path, https, grpc, rate, image)
        code = run(scope, request, html, ask=not yes, as_json=output is Format.JSON)
    raise typer.Exit(code)


@contextmanager
def _as_a_command() -> Iterator[None]:
    """A UserError becomes one line, and exit code 2."""
    gc.set_threshold(5_000_000)  # What a command reads stays in use, and each collection would walk it again.
    try:
        yield
    except UserError as error:
        from steadypod_cli.terminal import complain

        complain(str(error))
        raise typer.Exit(2) from None
