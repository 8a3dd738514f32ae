"""The report for programs: our own JSON, and SARIF 2.1.0 for code scanning."""

import hashlib
from importlib.metadata import version
from pathlib import PurePath
from urllib.parse import quote

from steadypod.kube.objects import Json
from steadypod_cli.analysis.findings import RULES
from steadypod_cli.analysis.forecast import Outlook
from steadypod_cli.check.assessment import Assessment, CheckReport
from steadypod_cli.manifests.located import Location
from steadypod_cli.severity import Severity

_LEVELS = {Severity.INFO: "note", Severity.WARNING: "warning", Severity.ERROR: "error"}


def as_json(report: CheckReport) -> Json:
    return {
        "workloads": [_workload(each) for each in report.workloads],
        "skipped": [key._asdict() | {"reason": why} for key, why in report.skipped],
        "unjudged": [
            _place(each.location) | {"what": each.what, "reason": each.why} for each in report.unjudged
        ],
        "errors": [_place(error.location) | {"message": error.cause} for error in report.errors],
    }


def as_sarif(report: CheckReport) -> Json:
    rules = [{"id": name, "shortDescription": {"text": rule.__doc__}} for name, rule in RULES.items()]
    results = [
        {
            "ruleId": rule,
            "level": _LEVELS[finding.severity],
            "message": {"text": f"{workload.title}: {finding.message} Fix: {finding.fix}"},
            "locations": [
                _physical(finding.location)
                | {"logicalLocations": [{"fullyQualifiedName": "/".join(workload.key)}]}
            ],
            "partialFingerprints": {"steadypod/v1": _fingerprint(workload, position)},
        }
        for workload in report.workloads
        for position, (rule, finding) in enumerate(workload.findings)
    ]
    errors = [
        {"level": "error", "message": {"text": error.cause}, "locations": [_physical(error.location)]}
        for error in report.errors
    ]
    gaps = [
        {
            "level": "warning",
            "message": {"text": f"{each.what} was not judged: {each.why}"},
            "locations": [_physical(each.location)],
        }
        for each in report.unjudged
    ]
    run = {
        "tool": {"driver": {"name": "steadypod", "version": version("steadypod"), "rules": rules}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": errors + gaps}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _fingerprint(workload: Assessment, position: int) -> str:
    """The same for the same finding when lines move, or its wording or figures change."""
    rule = workload.findings[position][0]
    nth = sum(name == rule for name, _ in workload.findings[:position])
    place = workload.rendered_by or (workload.location and workload.location.file)
    return hashlib.sha256(repr((rule, nth, place, *workload.key)).encode()).hexdigest()[:32]


def _workload(workload: Assessment) -> Json:
    return {
        **workload.key._asdict(),
        **_place(workload.location),
        "renderedBy": workload.rendered_by or None,
        "optedIn": workload.protected,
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
        "cause": outlook.why and outlook.why.cause,
    }


def _place(location: Location | None) -> Json:
    return location._asdict() if location else {"file": None, "line": None}


def _physical(location: Location | None) -> Json:
    if location is None:
        return {}
    path = PurePath(location.file)
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": location.line or 1}}}
