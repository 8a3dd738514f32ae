"""Sorts a folder into charts, Kustomize overlays and plain files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from steadypod_cli.manifests import files
from steadypod_cli.manifests.located import InputError, Location, Unjudged

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
CHART = "Chart.yaml"
_NAMING_FOLDERS = ("resources", "bases", "components", "generators", "transformers", "validators")
_NAMING_FILES = (
    *("patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "crds", "configurations"),
    *("configMapGenerator", "secretGenerator", "helmCharts", "openapi", *_NAMING_FOLDERS),
)
_PARTS_OF_A_CHART = ("templates", "charts", "crds", "files", "ci", "tests", "unittests")
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass
class Tree:
    charts: list[Path] = field(default_factory=list)
    kustomizations: list[Path] = field(default_factory=list)
    """Those that no other builds on."""
    plain: list[Path] = field(default_factory=list)
    strays: set[Path] = field(default_factory=set)
    """The plain files below a chart or a kustomization, which may be patches that are out of use."""
    unjudged: list[Unjudged] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)

    def leave_out(self, what: str, why: str, path: Path) -> None:
        self.unjudged.append(Unjudged(what, why, Location(files.name_of(path))))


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
            folders[:], wanted = [name for name in folders if name not in _PARTS_OF_A_CHART], []
            if _settings_in(here / CHART).get("type") != "library":
                tree.charts.append(here)
        if own := next((here / name for name in KUSTOMIZATIONS if name in wanted), None):
            settings[own] = _settings_in(own)
            # Flux has a kind of the same name, which people save under the same file name.
            if "fluxcd.io" in str(settings[own].get("apiVersion")):
                del settings[own]
        if own in settings or CHART in names or here.parent in customised:
            customised.add(here)
        tree.plain += (
            here / name for name in wanted if name.lower().endswith(_SUFFIXES) and here / name not in settings
        )
        for link in (here / name for name in folders if (here / name).is_symlink()):
            if not link.resolve().is_relative_to(root.resolve()):
                tree.leave_out("A link", "it leads out of the folder; name it to have it read", link)

    _sort_kustomizations(tree, settings)
    named = {path for file, fields in settings.items() for path in _named_by(file, fields, _NAMING_FILES)}
    tree.plain = [file for file in tree.plain if not named or os.path.realpath(file) not in named]
    tree.strays = {file for file in tree.plain if file.parent in customised}
    return tree


def _sort_kustomizations(tree: Tree, settings: dict[Path, dict[str, Any]]) -> None:
    by_folder = {os.path.realpath(file.parent): file for file in settings}
    bases = {
        file: {by_folder[each] for each in _named_by(file, fields, _NAMING_FOLDERS) if each in by_folder}
        for file, fields in settings.items()
    }
    used = set().union(*bases.values())
    tree.kustomizations = [
        file for file in settings if file not in used and settings[file].get("kind") != "Component"
    ]
    reached = list(tree.kustomizations)
    for file in reached:
        reached += bases.pop(file, ())
    for file in bases:
        tree.leave_out("A kustomization", "no overlay that can stand alone uses it", file)


def _named_by(file: Path, fields: dict[str, Any], keys: Sequence[str]) -> set[str]:
    return {os.path.realpath(file.parent / each) for key in keys for each in _paths_in(fields.get(key))}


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
