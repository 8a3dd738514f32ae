"""`steadypod preview`: the pod that each workload would get, as a diff."""

from collections.abc import Sequence
from difflib import unified_diff
from pathlib import Path
from typing import Any

import yaml

from steadypod.kube.objects import Json
from steadypod.rules.admission import Admission, admit
from steadypod.rules.admission.draft import Change
from steadypod.settings.config import Config
from steadypod_cli import manifests
from steadypod_cli.analysis import inventory
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.analysis.templates import patched
from steadypod_cli.manifests.located import locate
from steadypod_cli.terminal import Page, complain, print_json

_STYLES = {"+": "green", "-": "red", " ": "dim"}


def run(paths: Sequence[Path], namespace: str, *, as_json: bool) -> int:
    files = manifests.read(paths, namespace)
    found = inventory.take(files.objects, namespace, Config())
    admissions = [(source, admit(source.pod, source.opted_in)) for source in found.sources]
    if as_json:
        pods = [patched(source.pod, admission.patch) for source, admission in admissions]
        print_json({"apiVersion": "v1", "kind": "List", "items": pods})
    else:
        page = Page()
        for source, admission in admissions:
            _write(page, source, admission)
        if not admissions:
            page.line("No workloads found.")
        page.show()
    for each in (*found.unjudged, *files.unjudged):
        complain(f"{each.location}: {each.what} is left out: {each.why}", "warning")
    for error in files.errors:
        complain(str(error))
    return 2 if files.errors else 0


def _write(page: Page, source: PodSource, admission: Admission) -> None:
    page.line((source.title, "bold"), (f"  {locate(source.obj)}", "dim"))
    if admission.changes and not source.protected:
        how = (
            'steadypod.dev/dry-run: "false"'
            if source.context.settings.enabled
            else 'steadypod.dev/enabled: "true"'
        )
        page.paragraph(f"As it would be with the annotation {how}.", lead="  ", style="dim")
    for change in admission.changes:
        _write_change(page, change)
    if admission.skips or source.opted_in.resolved.problems or not admission.changes:
        page.line()
    for skip in admission.skips:
        lead = (f"  skipped {skip.rule}: ", "yellow" if skip.asked else "dim")
        page.paragraph(skip.reason, lead=lead)
    for problem in source.opted_in.resolved.problems:
        page.paragraph(str(problem), lead="  ", style="yellow")
    if not admission.changes:
        page.line("  The pod would stay as it is.")
    page.line()


def _write_change(page: Page, change: Change) -> None:
    *parents, leaf = change.field.path
    holder = change.field.name.removesuffix(".".join(change.field.path)).rstrip(".")
    page.line()
    page.line((f"@ {'.'.join(filter(None, ('spec', holder, *parents)))}", "cyan"))
    page.paragraph(change.reason, lead=("  # ", "dim"), style="dim")
    before, after = _lines(leaf, change.field.value), _lines(leaf, change.after)
    for line in list(unified_diff(before, after, n=len(before) + len(after), lineterm=""))[3:]:
        page.line((f"{line[0]} {line[1:]}", _STYLES[line[0]]))


def _lines(name: str, value: Any) -> list[str]:
    field: Json = {name: value}
    return [] if value is None else yaml.dump(field, Dumper=yaml.CSafeDumper).splitlines()
