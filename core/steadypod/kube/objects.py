"""Readers for Kubernetes objects as raw JSON, which keeps the fields that a typed model would drop."""

import json
from datetime import UTC, datetime
from typing import Any, NamedTuple

Json = dict[str, Any]


class Key(NamedTuple):
    """Names an object. Cluster-scoped objects have an empty namespace."""

    kind: str
    namespace: str
    name: str


def dig(value: Any, *path: str) -> Any:
    """The value at a path, or None where any step is missing or null."""
    for step in path:
        if value is None:
            return None
        value = value.get(step)
    return value


def key_of(obj: Json) -> Key:
    return Key(obj["kind"], obj["metadata"].get("namespace", ""), name_of(obj))


def name_of(obj: Json) -> str:
    return (obj.get("metadata") or {}).get("name") or ""


def uid_of(obj: Json) -> str:
    return (obj.get("metadata") or {}).get("uid") or ""


def labels_of(obj: Json) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("annotations") or {}


def owners_of(obj: Json) -> list[Json]:
    return (obj.get("metadata") or {}).get("ownerReferences") or []


def controller_of(obj: Json) -> Json | None:
    for owner in owners_of(obj):
        if owner.get("controller"):
            return owner
    return None


def controller_uid(obj: Json) -> str | None:
    return (controller_of(obj) or {}).get("uid")


def condition_of(obj: Json, kind: str) -> Json:
    """The status condition of this type, or an empty one."""
    conditions: list[Json] = (obj.get("status") or {}).get("conditions") or []
    for each in conditions:
        if each.get("type") == kind:
            return each
    return {}


def is_terminating(obj: Json) -> bool:
    return (obj.get("metadata") or {}).get("deletionTimestamp") is not None


def parse_time(text: str | None) -> float:
    """Seconds since the epoch; a missing time counts as long ago."""
    return datetime.fromisoformat(text).timestamp() if text else 0.0


def created_at(obj: Json) -> float:
    return parse_time(dig(obj, "metadata", "creationTimestamp"))


def format_micro_time(unix_time: float) -> str:
    """As a Lease takes it."""
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def quoted(text: str, limit: int = 60) -> str:
    """A user's text made fit for a message: short, in quotes, with control characters escaped."""
    return json.dumps(text if len(text) <= limit else f"{text[:limit]}...")
