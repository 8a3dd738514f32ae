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


class Mapping(dict[str, Any]):
    """A JSON object that remembers its own line, and that of each key."""

    __slots__ = ("file", "line", "lines")

    def __init__(self, file: str, line: int) -> None:
        self.file = file
        self.line = line
        self.lines: dict[str, int] = {}


def locate(obj: Json, *steps: str | int) -> Location | None:
    """The place of a field, or of its nearest parent that exists. None for an object from a cluster."""
    if not isinstance(obj, Mapping):
        return None
    value: Any = obj
    line = obj.line
    for step in steps:
        if isinstance(value, Mapping) and isinstance(step, str) and step in value.lines:
            line, value = value.lines[step], value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
            line = value.line if isinstance(value, Mapping) else line
        else:
            break
    return Location(obj.file, line)
