"""Sorts a folder into charts, Kustomize overlays and plain files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from steadypod_cli.manifests import files
from steadypod_cli.manifests.located import InputError

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
CHART = "Chart.yaml"
_NAMING_FILES = (
    *(
        "resources",
        "bases",
        "components",
        "crds",
        "configurations",
        "generators",
        "transformers",
        "validators",
    ),
    *("patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "openapi"),
    *("configMapGenerator", "secretGenerator", "helmCharts"),
)
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass
class Tree:
    charts: list[Path] = field(default_factory=list)
    kustomizations: list[Path] = field(default_factory=list)
    """Those that no other builds on."""
    plain: list[Path] = field(default_factory=list)
    strays: set[Path] = field(default_factory=set)
    """The plain files below a kustomization that none names, which may be patches that are out of use."""
    errors: list[InputError] = field(default_factory=list)


def survey(root: Path, excluded: Sequence[str]) -> Tree:
    tree, settings = Tree(), {}
    customised: set[Path] = set()
    for parent, folders, names in os.walk(
        root, onerror=lambda error: tree.errors.append(files.unreadable(error))
    ):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if _is_wanted(here / name, excluded))
        wanted = sorted(name for name in names if _is_wanted(here / name, excluded))
        if CHART in names:
            folders.clear()
            if _settings_in(here / CHART).get("type") != "library":
                tree.charts.append(here)
            continue
        if own := next((here / name for name in KUSTOMIZATIONS if name in wanted), None):
            settings[own] = _settings_in(own)
            # Flux has a kind of the same name, which people save under the same file name.
            if "fluxcd.io" in str(settings[own].get("apiVersion")):
                del settings[own]
        if own in settings or here.parent in customised:
            customised.add(here)
        tree.plain += (
            here / name for name in wanted if name.lower().endswith(_SUFFIXES) and here / name not in settings
        )

    named = [
        {
            os.path.realpath(file.parent / each)
            for key in _NAMING_FILES
            for each in _paths_in(fields.get(key))
            if each
        }
        for file, fields in settings.items()
    ]
    used = set().union(*named)
    tree.kustomizations = [
        file
        for file, fields in settings.items()
        if fields.get("kind") != "Component" and os.path.realpath(file.parent) not in used
    ]
    tree.plain = [file for file in tree.plain if os.path.realpath(file) not in used] if used else tree.plain
    tree.strays = {file for file in tree.plain if file.parent in customised}
    return tree


def is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern stands for a name, or for the end of a path."""
    tidy = (pattern.strip().removeprefix("./").removeprefix("**/").rstrip("/") for pattern in patterns)
    return any(fnmatch(path.as_posix(), each) or fnmatch(path.as_posix(), f"*/{each}") for each in tidy)


def _is_wanted(path: Path, excluded: Sequence[str]) -> bool:
    return not (path.name.startswith(".") or is_excluded(path, excluded))


def _settings_in(file: Path) -> dict[str, Any]:
    """What is wrong with it is for its renderer to say."""
    with suppress(InputError):
        return next((each for each in files.documents_in(file) if isinstance(each, dict)), {})
    return {}


def _paths_in(value: Any) -> Iterator[str]:
    """Any text in such a field may be one, and a generator's may be KEY=PATH."""
    if isinstance(value, str) and value.isprintable():
        yield value.rpartition("=")[2]
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(each)
