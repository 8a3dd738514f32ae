"""Where in which file a value was written."""

from typing import Any, NamedTuple

from steadypod.kube.objects import Json

Steps = tuple[str | int, ...]
type Layout = tuple[Entry, ...]
"""The lines within a list or mapping, from its own first. Most values share theirs with many others."""
type Entry = int | tuple[int, int, Layout]
"""The line of an item's key and, unless it is a scalar, the first line and the layout of its value."""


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


class Written(NamedTuple):
    """A value with its place. Plain dicts and lists take less time and memory than any that know theirs."""

    value: Any
    line: int
    layout: Layout = ()

    def part(self, position: int, value: Any) -> tuple[int, Written]:
        """One item of a list or mapping, after the line that names it."""
        entry = self.layout[position] if position < len(self.layout) else 0  # A default may have been added.
        named, start, layout = (entry, entry, ()) if isinstance(entry, int) else entry
        return self.line + named, Written(value, self.line + start, layout)

    def items(self) -> list[Written]:
        return [self.part(position, item)[1] for position, item in enumerate(self.value)]

    def field(self, name: str) -> tuple[int, Written]:
        return self.part(list(self.value).index(name), self.value[name])


class Manifest(dict[str, Any]):
    """A whole Kubernetes object from a file."""

    __slots__ = ("layout", "line", "origin")

    def __init__(self, written: Written, origin: Origin) -> None:
        super().__init__(written.value)
        self.line, self.layout, self.origin = written.line, written.layout, origin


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
    if not isinstance(obj, Manifest):
        return None
    if not obj.origin.has_lines:
        return Location(obj.origin.file)
    line, here = obj.line, Written(obj, obj.line, obj.layout)
    for step in steps:
        if isinstance(here.value, dict) and step in here.value:
            line, here = here.field(str(step))
        elif isinstance(here.value, list) and isinstance(step, int) and step < len(here.value):
            line, here = here.part(step, here.value[step])
        else:
            break
    return Location(obj.origin.file, line)
