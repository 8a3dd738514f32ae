"""Writing to the terminal. All text passes through `printable`, and none is ever read as markup."""

import io
import re
import sys
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import orjson
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

Span = str | tuple[str, str]
"""Text, or text and the name of a Rich style."""

_WIDEST = 110
_BEFORE_A_VALUE = re.compile(r'(?<=\w:) (?=[0-9]|"[^ ]*")')
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Line(str):
    """A text that may end in a command, which a page keeps on one line, to be copied whole."""

    prose: str
    command: str

    def __new__(cls, prose: str, command: str = "") -> Self:
        line = super().__new__(cls, f"{prose} {command}" if command else prose)
        line.prose, line.command = prose, command
        return line


def printable(text: str) -> str:
    """The text with every character that could steer a terminal spelled out."""
    return text if text.isprintable() else _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Page:
    """Lines of styled text. Rich's own layout would take longer than checking thousands of workloads."""

    def __init__(self, *, stderr: bool = False) -> None:
        self._console = Console(stderr=stderr)
        if isinstance(self._console.file, io.TextIOWrapper):
            self._console.file.reconfigure(errors="replace")
        self._is_styled = self._console.color_system is not None
        self._segments: list[Segment] = []
        self._plain: list[str] = []
        self.width = max(40, min(self._console.width, _WIDEST))

    def line(self, *spans: Span) -> None:
        if not self._is_styled:
            self._plain.append(
                printable("".join([each if isinstance(each, str) else each[0] for each in spans]))
            )
            return
        for span in spans:
            text, style = _parts(span)
            self._segments.append(Segment(printable(text), Style.parse(style) if style else None))
        self._segments.append(Segment.line())

    def paragraph(self, text: str, *, lead: Span = "", style: str = "") -> None:
        """Wrap the text beside `lead`."""
        indent = len(_parts(lead)[0])
        prose, command = (text.prose, text.command) if isinstance(text, Line) else (text, "")
        for number, line in enumerate(_wrap(printable(prose), self.width - indent)):
            self.line(" " * indent if number else lead, (line, style))
        if command:
            self.line(" " * indent, (command, "cyan"))

    def table(self, rows: Sequence[Sequence[Span]], indent: int = 0) -> None:
        cells = [list(map(_parts, row)) for row in rows]
        widths = [max(len(text) for text, _ in column) + 2 for column in zip(*cells, strict=True)]
        for row in cells:
            *padded, last = (cell for index, cell in enumerate(row) if any(text for text, _ in row[index:]))
            self.line(
                " " * indent,
                *((text.ljust(widths[i]), style) for i, (text, style) in enumerate(padded)),
                last,
            )

    def show(self) -> None:
        plain = Segment("\n".join([*self._plain, ""]))
        self._console.print(Segments([plain, *self._segments]), crop=False, end="")
        self._segments, self._plain = [], []


def print_json(document: object) -> None:
    text = orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
    sys.stdout.buffer.write(re.sub(r"[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text).encode())


def complain(message: str, label: str = "error") -> None:
    page = Page(stderr=True)
    page.line((f"{label}: ", "bold red" if label == "error" else "bold yellow"), message)
    page.show()


def _parts(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span


@lru_cache(maxsize=1024)
def _wrap(text: str, width: int) -> list[str]:
    """A field stays on one line with its value. Printable text has no NUL, so that can tie the two."""
    tied = _BEFORE_A_VALUE.sub("\0", text)
    lines = textwrap.wrap(tied, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]
