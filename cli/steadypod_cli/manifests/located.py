"""Where in which file a value was written."""

from typing import Any, NamedTuple

from steadypod.kube.objects import Json

Steps = tuple[str | int, ...]


class Location(NamedTuple):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class InputError(Exception):
    def __init__(self, location: Location | None, cause: str) -> None:
        super().__init__(f"{location}: {cause}")
        self.location = location
        self.cause = cause


class Unjudged(NamedTuple):
    """Something that may well make pods, of which nothing could be said."""

    what: str
    why: str
    location: Location | None

    @classmethod
    def of(cls, obj: Json, why: str) -> Unjudged:
        metadata = obj.get("metadata")
        name = metadata.get("name", "") if isinstance(metadata, dict) else ""
        return cls(f"{obj['kind']} {str(name)[:100]}".strip(), why, locate(obj))


class Mapping(dict[str, Any]):
    """A JSON object that remembers its own line, and that of each key."""

    __slots__ = ("line", "offsets", "origin")
    line: int
    offsets: tuple[int, ...]
    """From its line to each key's, in the keys' order. Most mappings share theirs with many others."""
    origin: Origin
    """Only a whole Kubernetes object has one."""


class Origin(NamedTuple):
    file: str
    reach: tuple[str, ...] = ()
    """The part of the input that the object applies to: see `reach`."""
    rendered_by: str = ""
    """The chart or overlay."""
    has_lines: bool = True
    """Those of a renderer's output are of no use."""


def origin_of(obj: Json) -> Origin | None:
    """None for an object from a cluster."""
    return getattr(obj, "origin", None)


def locate(obj: Json, *steps: str | int) -> Location | None:
    """The place of a field, or of its nearest parent that exists."""
    if not (isinstance(obj, Mapping) and (origin := origin_of(obj))):
        return None
    if not origin.has_lines:
        return Location(origin.file)
    value: Any = obj
    line = obj.line
    for step in steps:
        if isinstance(value, Mapping) and step in value:
            offsets = dict(zip(value, value.offsets, strict=False))  # A default may have been added.
            line, value = value.line + offsets.get(str(step), 0), value[str(step)]
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
            line = value.line if isinstance(value, Mapping) else line
        else:
            break
    return Location(origin.file, line)
