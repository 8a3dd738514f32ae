"""Kubernetes objects from files, folders and standard input."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steadypod.kube.objects import Json
from steadypod_cli.manifests import kinds, parser, validation
from steadypod_cli.manifests.located import InputError, Location

LARGEST_FILE = 64 * 2**20
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass
class Manifests:
    objects: list[Json] = field(default_factory=list)
    """Those of the kinds that matter here, each with the types that the rules rely on."""
    errors: list[InputError] = field(default_factory=list)


def read(paths: Sequence[Path]) -> Manifests:
    """Read all that can be read. One bad file or object never hides another."""
    manifests = Manifests()
    seen: set[str] = set()
    for path in paths:
        in_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
        files = list(_files_in(path, manifests.errors)) if in_folder else [path]
        if not files:
            manifests.errors.append(InputError(Location(_name(path)), "it has no .yaml, .yml or .json file"))
        for file in files:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                _read_file(file, manifests, in_folder=in_folder)
    return manifests


def _read_file(path: Path, manifests: Manifests, *, in_folder: bool) -> None:
    name = _name(path)
    try:
        documents = parser.parse(_text_of(path), name)
    except InputError as error:
        manifests.errors.append(error)
        return
    objects = list(_objects_in(documents))
    # A folder may hold other YAML too, such as a chart's values.
    if not objects and not in_folder and any(each and not _is_list(each) for each in documents):
        cause = "it holds no Kubernetes object, as nothing in it has an apiVersion and a kind"
        manifests.errors.append(InputError(Location(name), cause))
    for obj in objects:
        try:
            if kinds.matters(obj):
                validation.validate(obj)
                manifests.objects.append(obj)
        except InputError as error:
            manifests.errors.append(error)


def _files_in(folder: Path, errors: list[InputError]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        errors.append(_unreadable(Path(error.filename), error))

    for parent, folders, files in os.walk(folder, onerror=note):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _text_of(path: Path) -> str:
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(LARGEST_FILE + 1)
        else:
            with path.open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise _unreadable(path, error) from None
    if len(data) > LARGEST_FILE:
        raise InputError(Location(_name(path)), f"it is past the limit of {LARGEST_FILE >> 20} MiB; split it")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Location(_name(path), line), "it is not Unicode text; save it as UTF-8") from None


def _objects_in(values: list[Any]) -> Iterator[Json]:
    for value in values:
        if isinstance(value, list):
            yield from _objects_in(value)
        elif _is_list(value):
            for item in value.get("items", ()):
                # The API server's own lists, such as a DeploymentList, give the kind only once.
                if isinstance(item, dict) and "kind" not in item and value["kind"] != "List":
                    item.update(kind=value["kind"].removesuffix("List"), apiVersion=value.get("apiVersion"))
            yield from _objects_in(value.get("items", []))
        elif isinstance(value, dict) and ("kind" in value or {"apiVersion", "metadata"} <= value.keys()):
            yield value


def _is_list(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and str(value.get("kind")).endswith("List")
        and isinstance(value.get("items", []), list)
    )


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(Location(_name(path)), str(error.strerror).lower())


def _name(path: Path) -> str:
    return "<stdin>" if str(path) == "-" else os.fsencode(path).decode(errors="replace")
