"""Writes docs/events.md from the reasons."""

from lab.paths import ROOT
from steadypod.model.reasons import Reason

FILE = ROOT / "docs/events.md"
_HEAD = """\
# Events

<!-- Generated from core/steadypod/model/reasons.py by `make generate`. -->

steadypod posts an Event for each thing that it does or declines to do. The message says what, then why, and
then what you can do about it. Read a workload's Events with `kubectl events --for deployment/web`. A node's
Events are in the namespace `default`. Each Event is also a line in the JSON log. The reasons on "none" are
only logged and counted.

| Reason | Type | On | Meaning |
|---|---|---|---|
"""


def render() -> str:
    return _HEAD + "".join(
        f"| `{each}` | {'Warning' if each.warning else 'Normal'} | {each.posted_on} | {each.meaning} |\n"
        for each in Reason
    )
