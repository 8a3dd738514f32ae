"""The report for programs: our own JSON, and SARIF 2.1.0 for code scanning."""

from importlib.metadata import version
from pathlib import PurePath
from urllib.parse import quote

from steadypod.kube.objects import Json
from steadypod_cli.analysis.findings import RULES
from steadypod_cli.analysis.forecast import Outlook
from steadypod_cli.check.assessment import Assessment, CheckReport
from steadypod_cli.manifests.located import Location, locate
from steadypod_cli.severity import Severity

_LEVELS = {Severity.INFO: "note", Severity.WARNING: "warning", Severity.ERROR: "error"}


def as_json(report: CheckReport) -> Json:
    return {
        "workloads": [_workload(each) for each in report.workloads],
        "skipped": [key._asdict() | {"reason": why} for key, why in report.skipped],
        "errors": [_place(error.location) | {"message": error.cause} for error in report.errors],
    }


def as_sarif(report: CheckReport) -> Json:
    rules = [{"id": name, "shortDescription": {"text": rule.__doc__}} for name, rule in RULES.items()]
    results = [
        {
            "ruleId": rule,
            "level": _LEVELS[finding.severity],
            "message": {"text": f"{workload.source.title}: {finding.message} Fix: {finding.fix}"},
            "locations": [
                _physical(finding.location)
                | {"logicalLocations": [{"fullyQualifiedName": "/".join(workload.source.key)}]}
            ],
        }
        for workload in report.workloads
        for rule, finding in workload.findings
    ]
    errors = [
        {"level": "error", "message": {"text": error.cause}, "locations": [_physical(error.location)]}
        for error in report.errors
    ]
    run = {
        "tool": {"driver": {"name": "steadypod", "version": version("steadypod"), "rules": rules}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": errors}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _workload(workload: Assessment) -> Json:
    source = workload.source
    return {
        **source.key._asdict(),
        **_place(locate(source.obj)),
        "optedIn": source.protected,
        "findings": [
            {"rule": rule, "severity": each.severity, "message": each.message, "fix": each.fix}
            | _place(each.location)
            for rule, each in workload.findings
        ],
        "forecast": {
            scenario: {"stock": _outlook(stock), "steadypod": _outlook(admitted)}
            for scenario, (stock, admitted) in workload.forecast.items()
        },
    }


def _outlook(outlook: Outlook) -> Json:
    return {
        "verdict": outlook.verdict,
        "summary": outlook.summary,
        "trafficSeconds": outlook.traffic_seconds,
        "recoverySeconds": outlook.recovery_seconds,
    }


def _place(location: Location | None) -> Json:
    return location._asdict() if location else {"file": None, "line": None}


def _physical(location: Location | None) -> Json:
    if location is None:
        return {}
    path = PurePath(location.file)
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": location.line or 1}}}
