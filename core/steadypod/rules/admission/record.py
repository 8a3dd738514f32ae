"""The `applied` annotation: what admission changed on a pod, and from what."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of

VERSION = 1
# Kubernetes allows 256 KiB in all, and later webhooks need room for annotations of their own.
_ANNOTATIONS_LIMIT = 240 * 1024


class RecordedChange(NamedTuple):
    before: Any
    after: Any


NO_CHANGE = RecordedChange(None, None)
Record = dict[str, RecordedChange]
"""Entries by field name. Users can copy or forge a record, so it counts only where the spec agrees."""


def read(pod: Json) -> Record:
    try:
        changes = _document(pod).get("changes", {})
        return {field: RecordedChange(entry["from"], entry["to"]) for field, entry in changes.items()}
    except TypeError, KeyError, AttributeError:
        return {}


def original_containers(pod: Json) -> list[str]:
    """The names of the containers that the first pass saw, and so not those injected after it."""
    names = [each["name"] for each in pod["spec"].get("containers") or ()]
    recorded = _document(pod).get("containers")
    return (isinstance(recorded, list) and [name for name in names if name in recorded]) or names


def text_of(pod: Json, record: Mapping[str, tuple[Any, Any]]) -> str | None:
    """The annotation's value; None where it would make the pod too big to be valid."""
    changes = {field: {"from": before, "to": after} for field, (before, after) in record.items()}
    text = orjson.dumps({"v": VERSION, "containers": original_containers(pod), "changes": changes}).decode()
    annotations = annotations_of(pod) | {marks.APPLIED: text}
    size = len("".join((*annotations, *annotations.values())).encode())
    return text if size <= _ANNOTATIONS_LIMIT else None


def patch(pod: Json, text: str | None) -> list[Json]:
    """The operations that store the annotation, or drop it."""
    existing = annotations_of(pod)
    path = "/metadata/annotations/" + marks.APPLIED.replace("/", "~1")
    if text is None:
        return [{"op": "remove", "path": path}] if marks.APPLIED in existing else []
    if existing:
        return [{"op": "add", "path": path, "value": text}]
    return [{"op": "add", "path": "/metadata/annotations", "value": {marks.APPLIED: text}}]


def _document(pod: Json) -> Json:
    text = annotations_of(pod).get(marks.APPLIED)
    if not text:
        return {}
    try:
        document = orjson.loads(text)
        orjson.dumps(document)  # What is nested too deeply to be written back is no record.
    except ValueError, TypeError:
        return {}
    return document if isinstance(document, dict) else {}
