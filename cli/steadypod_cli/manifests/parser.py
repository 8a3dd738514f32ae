"""YAML or JSON to the values that kubectl would send, with line numbers.

Values are built from libyaml's events. PyYAML's own builder loses the lines, overflows the C stack on deep
nesting, expands aliases without limit, and takes several times as long.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

import yaml

from steadypod_cli.manifests.located import InputError, Location, Mapping

DEEPEST = 100
ALIAS_FACTOR = 10
ALIAS_ALLOWANCE = 2**20
UNRENDERED = "it is an unrendered template; render it first, as in: helm template CHART | steadypod check -"
_SCALAR = yaml.ScalarEvent

# YAML 1.1, as Kubernetes reads it.
_WORDS = {
    spelling: value
    for value, words in ((True, "true yes on y"), (False, "false no off n"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(
    r"[-+]?(?:(?P<octal>0[0-7]{1,20})|0|[1-9][0-9]{0,17}|0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20})"
)
_FLOAT = re.compile(r"[-+]?[0-9]{0,18}\.[0-9]{1,18}")
# The two things that kubectl takes as JSON but that are not YAML.
_SURROGATE_PAIR = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")
_NEXT_JSON_OBJECT = re.compile(r"\}(\r?\n)+(?=\{\s*\")")


class TemplateError(InputError):
    def __init__(self, location: Location | None) -> None:
        super().__init__(location, UNRENDERED)


def parse(text: str, file: str) -> Iterator[Any]:
    """The value of each document. Null fields are left out, as they mean the same to Kubernetes."""
    text = text.replace("\ufeff", "")  # Files joined by `cat` keep theirs.
    if "\\u" in text:
        text = _SURROGATE_PAIR.sub(lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], text)
    text = _NEXT_JSON_OBJECT.sub(r"\g<0>--- ", text)
    try:
        yield from _Builder(text, file).documents()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(Location(file, line), f"it is not valid YAML: {error.reason}") from None


class _Anchor(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, text: str, file: str) -> None:
        self._next: Any = yaml.CSafeLoader(text).get_event
        self._file = file
        self._anchors: dict[str, _Anchor] = {}
        self._size = 0
        """Roughly the characters that it would take to write all values so far without aliases."""
        self._largest = max(ALIAS_FACTOR * len(text), ALIAS_ALLOWANCE)
        self._reached = 0
        """The greatest depth within the value that is being built."""

    def documents(self) -> Iterator[Any]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                yield self._value(self._next(), 0)

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._build(event, depth)
        size, reached, self._reached = self._size, self._reached, depth
        value = self._build(event, depth)
        self._anchors[event.anchor] = _Anchor(value, self._size - size, self._reached - depth)
        self._reached = max(reached, self._reached)
        return value

    def _build(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.ScalarEvent:
            self._size += len(event.value) + 2
            return _typed(event.value) if event.implicit[0] else event.value
        self._size += 2
        self._descend(event, depth + 1)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(event, depth + 1)
        items = []
        while type(item := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(item, depth + 1))
        return items

    def _mapping(self, start: Any, depth: int) -> Mapping:
        """Most of the time goes here, so a plain key and a plain value take no further call."""
        mapping, first, take, size = Mapping(), start.start_mark.line, self._next, 0
        offsets: dict[str, int] = {}
        merged = []
        while (kind := type(event := take())) is not yaml.MappingEndEvent:
            key = (
                intern(event.value)
                if kind is _SCALAR and event.anchor is None
                else self._key(event, start, depth)
            )
            if type(item := take()) is _SCALAR and item.anchor is None:
                size += len(key) + len(item.value) + 4
                value = _typed(item.value) if item.implicit[0] else item.value
            else:
                size += len(key) + 2
                value = self._value(item, depth)
            if key == "<<":
                merged.append((event, value))
            else:
                mapping[key], offsets[key] = value, event.start_mark.line - first
        self._size += size
        for event, sources in merged:
            self._merge(event, mapping, offsets, first, sources)
        if None in mapping.values():
            for key in [key for key, value in mapping.items() if value is None]:
                del mapping[key], offsets[key]
        mapping.line, mapping.offsets = first + 1, _shared(tuple(offsets.values()))
        return mapping

    def _key(self, event: Any, start: Any, depth: int) -> str:
        place = Location(self._file, event.start_mark.line + 1)
        if type(event) is yaml.MappingStartEvent and event.flow_style and start.flow_style:
            raise TemplateError(place)  # To YAML, {{ x }} is a mapping with a mapping as key.
        key = self._value(event, depth)
        if isinstance(key, dict | list):
            raise InputError(place, "a key must be text, not a mapping or a list")
        return str(event.value if type(event) is _SCALAR else key)

    def _merge(self, event: Any, mapping: Mapping, offsets: dict[str, int], first: int, sources: Any) -> None:
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, Mapping):
                raise self._error(event, "<< can merge only mappings")
            for (key, value), offset in zip(source.items(), source.offsets, strict=False):
                if key not in mapping:
                    mapping[key], offsets[key] = value, source.line - 1 + offset - first

    def _alias(self, event: Any, depth: int) -> Any:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise self._error(event, f"the alias *{event.anchor[:60]} names no anchor that ends before it")
        self._size += anchor.size
        if self._size > self._largest:
            raise self._error(event, f"its aliases expand it past the limit of {ALIAS_FACTOR} times its size")
        self._descend(event, depth + anchor.height)
        return anchor.value

    def _descend(self, event: Any, depth: int) -> None:
        if depth > self._reached:
            self._reached = depth
            if depth > DEEPEST:
                raise self._error(event, f"it is nested past the limit of {DEEPEST} levels")

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(Location(self._file, event.start_mark.line + 1), cause)


@lru_cache(maxsize=4096)
def _shared(offsets: tuple[int, ...]) -> tuple[int, ...]:
    return offsets


@lru_cache(maxsize=4096)
def _typed(text: str) -> Any:
    """The value of a scalar without quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if integer := _INTEGER.fullmatch(text):
        return int(text, 8 if integer["octal"] else 0)
    return float(text) if _FLOAT.fullmatch(text) else text


def _explain(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    lines = text.split("\n")
    numbers = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    for number in numbers:
        if "{{" in lines[number] or "{%" in lines[number]:
            return TemplateError(Location(file, number + 1))
    cause = " ".join(filter(None, (error.problem, error.context)))
    if re.match(r" *\t", lines[numbers[0]]):
        cause = "indent with spaces, not tabs"
    return InputError(Location(file, numbers[0] + 1), f"it is not valid YAML: {cause}")
