"""YAML or JSON to the values that kubectl would send, with line numbers.

Values are built from libyaml's events. PyYAML's own builder loses the lines, overflows the C stack on deep
nesting, expands aliases without limit, and takes several times as long.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

import yaml

from steadypod.kube.objects import Json
from steadypod_cli.manifests.located import Entry, InputError, Layout, Location, Written
from steadypod_cli.parallel import map_over_cores

DEEPEST = 100
ALIAS_FACTOR = 10
ALIAS_ALLOWANCE = 2**20
UNRENDERED = "it is an unrendered template; render it first, as in: helm template CHART | steadypod check -"
_SCALAR, _MAPPING, _END = yaml.ScalarEvent, yaml.MappingStartEvent, yaml.MappingEndEvent
type _Node = tuple[Any, int, Layout]
"""As `Written`, with lines from 0, and quicker to make."""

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
_NEXT_DOCUMENT = re.compile(r"\n(?=---\s)", re.ASCII)
_PART = ALIAS_ALLOWANCE // 4


class TemplateError(InputError):
    def __init__(self, location: Location | None) -> None:
        super().__init__(location, UNRENDERED)


def parse(text: str, file: str) -> list[Written]:
    """The value of each document. Null fields are left out, as they mean the same to Kubernetes."""
    text = text.replace("\ufeff", "")  # Files joined by `cat` keep theirs.
    if "\\u" in text:
        text = _SURROGATE_PAIR.sub(lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], text)
    text = _NEXT_JSON_OBJECT.sub(r"\g<0>--- ", text)
    try:
        return _in_parts(text) or list(_Builder(text, file).documents())
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(Location(file, line), f"it is not valid YAML: {error.reason}") from None


def _in_parts(text: str) -> list[Written] | None:
    """A long stream, on every core. None for a short one, or if a part is at fault: the whole says where."""
    starts, lines = [0], [1]
    while match := _NEXT_DOCUMENT.search(text, starts[-1] + _PART):
        lines.append(lines[-1] + text.count("\n", starts[-1], match.end()))
        starts.append(match.end())
    # libyaml takes these for line breaks too.
    if (
        len(starts) < 2
        or text.count("\r") != text.count("\r\n")
        or any(c in text for c in "\x85\u2028\u2029")
    ):
        return None

    def read(part: tuple[int, int, int]) -> list[Written] | None:
        start, end, line = part
        with suppress(yaml.YAMLError, InputError):
            return list(_Builder(text[start:end], "").documents(line))
        return None

    ends = [*starts[1:], len(text)]
    parts = map_over_cores(read, list(zip(starts, ends, lines, strict=True)), least_each=1)
    return None if None in parts else [document for part in parts for document in part or ()]


class _Anchor(NamedTuple):
    node: _Node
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

    def documents(self, first_line: int = 1) -> Iterator[Written]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                value, line, layout = self._value(self._next(), 0)
                yield Written(value, first_line + line, layout)

    def _value(self, event: Any, depth: int) -> _Node:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._build(event, depth)
        size, reached, self._reached = self._size, self._reached, depth
        node = self._build(event, depth)
        self._anchors[event.anchor] = _Anchor(node, self._size - size, self._reached - depth)
        self._reached = max(reached, self._reached)
        return node

    def _build(self, event: Any, depth: int) -> _Node:
        if type(event) is _MAPPING:
            return self._mapping(event, depth + 1)
        if type(event) is yaml.SequenceStartEvent:
            return self._list(event, depth + 1)
        self._size += len(event.value) + 2
        return _typed(event.value) if event.implicit[0] else event.value, event.start_mark.line, ()

    def _list(self, start: Any, depth: int) -> _Node:
        self._size += 2
        self._descend(start, depth)
        first, items, layout = start.start_mark.line, [], []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            item, line, inner = self._value(event, depth)
            items.append(item)
            layout.append((line - first, line - first, inner))
        return items, first, _shared(tuple(layout))

    def _mapping(self, start: Any, depth: int) -> _Node:
        """Most of the time goes here, so the usual keys and values take no further call."""
        if depth > self._reached:
            self._descend(start, depth)
        first, take, size = start.start_mark.line, self._next, 2
        mapping: Json = {}
        layout: dict[str, Entry] = {}
        merged = []
        while (kind := type(event := take())) is not _END:
            is_plain = kind is _SCALAR and event.anchor is None
            key = intern(event.value) if is_plain else self._key(event, start, depth)
            entry = event.start_mark.line - first
            if (kind := type(item := take())) is _SCALAR and item.anchor is None:
                size += len(key) + len(text := item.value) + 4
                value = _typed(text) if item.implicit[0] else text
            else:
                size += len(key) + 2
                is_plain = kind is _MAPPING and item.anchor is None
                value, line, inner = self._mapping(item, depth + 1) if is_plain else self._value(item, depth)
                entry = entry, line - first, inner
            if key == "<<":
                merged.append((event, Written(None, 0, (entry,)).part(0, value)[1]))
            else:
                mapping[key], layout[key] = value, entry
        self._size += size
        for event, sources in merged:
            self._merge(event, mapping, layout, sources)
        if None in mapping.values():
            for key in [key for key, value in mapping.items() if value is None]:
                del mapping[key], layout[key]
        return mapping, first, _shared(tuple(layout.values()))

    def _key(self, event: Any, start: Any, depth: int) -> str:
        place = Location(self._file, event.start_mark.line + 1)
        if type(event) is _MAPPING and event.flow_style and start.flow_style:
            raise TemplateError(place)  # To YAML, {{ x }} is a mapping with a mapping as key.
        key, _, _ = self._value(event, depth)
        if isinstance(key, dict | list):
            raise InputError(place, "a key must be text, not a mapping or a list")
        return str(event.value if type(event) is _SCALAR else key)

    def _merge(self, event: Any, mapping: Json, layout: dict[str, Entry], sources: Written) -> None:
        """The lines of `sources` count from the mapping's first."""
        for source in sources.items() if isinstance(sources.value, list) else [sources]:
            if not isinstance(source.value, dict):
                raise self._error(event, "<< can merge only mappings")
            for position, (key, value) in enumerate(source.value.items()):
                if key not in mapping:
                    line, part = source.part(position, value)
                    mapping[key], layout[key] = value, (line, part.line, part.layout)

    def _alias(self, event: Any, depth: int) -> _Node:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise self._error(event, f"the alias *{event.anchor[:60]} names no anchor that ends before it")
        self._size += anchor.size
        if self._size > self._largest:
            raise self._error(event, f"its aliases expand it past the limit of {ALIAS_FACTOR} times its size")
        self._descend(event, depth + anchor.height)
        return anchor.node

    def _descend(self, event: Any, depth: int) -> None:
        if depth > self._reached:
            self._reached = depth
            if depth > DEEPEST:
                raise self._error(event, f"it is nested past the limit of {DEEPEST} levels")

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(Location(self._file, event.start_mark.line + 1), cause)


@lru_cache(maxsize=4096)
def _shared(layout: Layout) -> Layout:
    return layout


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
