"""One file, or standard input, as text."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from steadypod_cli.manifests import parser
from steadypod_cli.manifests.located import InputError, Location

LARGEST_FILE = 64 * 2**20
STDIN = Path("-")


def documents_in(path: Path) -> Iterator[Any]:
    return (each.value for each in parser.parse(text_of(path), name_of(path)))


def text_of(path: Path) -> str:
    if path == STDIN and sys.stdin is None:
        raise InputError(Location(name_of(path)), "it is closed")
    try:
        if path == STDIN:
            data = sys.stdin.buffer.read(LARGEST_FILE + 1)
        else:
            with path.open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise unreadable(error, path) from None
    return decoded(data, name_of(path))


def decoded(data: bytes, name: str) -> str:
    if len(data) > LARGEST_FILE:
        raise InputError(Location(name), f"it is past the limit of {LARGEST_FILE >> 20} MiB; split it")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Location(name, line), "it is not Unicode text; save it as UTF-8") from None


def unreadable(error: OSError, path: Path | None = None) -> InputError:
    return InputError(Location(name_of(path or Path(error.filename))), str(error.strerror).lower())


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else os.fsencode(path).decode(errors="replace")
