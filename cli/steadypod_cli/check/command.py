"""From the arguments to the exit code."""

from collections.abc import Collection, Sequence
from pathlib import Path

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, dig, quoted
from steadypod.settings.config import Config
from steadypod_cli import manifests
from steadypod_cli.analysis import inventory
from steadypod_cli.analysis.findings import RULES, nearest_rule
from steadypod_cli.check import documents, text
from steadypod_cli.check.assessment import CheckReport, assess
from steadypod_cli.errors import UserError
from steadypod_cli.severity import Severity
from steadypod_cli.terminal import complain, print_json


def rule_names(options: Sequence[str]) -> set[str]:
    names = {name for option in options for name in option.lower().replace(",", " ").split()}
    if unknown := min(names - RULES.keys(), default=None):
        raise UserError(f"there is no rule {quoted(unknown)}; the nearest is {nearest_rule(unknown)}")
    return names


def check_files(
    paths: Sequence[Path], namespace: str, ignored: Collection[str], excluded: Sequence[str]
) -> CheckReport:
    files = manifests.read(paths, namespace, excluded)
    for obj in files.objects:
        _blank_out(obj)
    found = inventory.take(files.objects, namespace, Config())
    files.objects.clear()
    report = assess(found, ignored, services_known=False)
    report.errors = files.errors
    report.unjudged += files.unjudged
    return report


def _blank_out(obj: Json) -> None:
    """What must not count, or only takes room. The keys stay, as lines are found by them."""
    obj["status"] = None  # Kubernetes ignores a file's, and `kubectl create` writes one full of zeros.
    containers = dig(obj, "spec", "template", "spec", "containers") if obj["kind"] in API_VERSIONS else None
    for container in containers or ():
        container.update(dict.fromkeys(container.keys() & {"command", "args", "env", "envFrom"}))


def conclude(report: CheckReport, output: str, fail_on: Severity | None) -> int:
    if output in ("text", "summary"):
        text.show(report, in_full=output == "text")
    else:
        print_json(documents.as_sarif(report) if output == "sarif" else documents.as_json(report))
    for error in report.errors:
        complain(str(error))
    if report.errors:
        return 2
    if report.unjudged and not report.workloads:
        complain("no workload could be judged")
        return 2
    severities = {each.severity for each in report.findings} | ({Severity.INFO} if report.unjudged else set())
    return int(any(fail_on and each.rank >= fail_on.rank for each in severities))
