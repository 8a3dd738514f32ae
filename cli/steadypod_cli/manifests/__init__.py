"""Kubernetes objects from files, folders, charts, overlays and standard input."""

import os
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from steadypod_cli.manifests import files, kinds, parser, reach, renderers, tree, validation
from steadypod_cli.manifests.located import InputError, Location, Manifest, Origin, Unjudged, Written
from steadypod_cli.manifests.parser import TemplateError
from steadypod_cli.parallel import map_over_cores

_HELM_SOURCE = re.compile(r"# Source: (\S+)")
_FILES_AT_ONCE = 2500


@dataclass
class Manifests:
    objects: list[Any] = field(default_factory=list)
    """Those of the kinds that matter here, each with the types that the rules rely on."""
    unjudged: list[Unjudged] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)


def read(paths: Sequence[Path], namespace: str, excluded: Sequence[str] = ()) -> Manifests:
    """Read all that can be read. One bad file or object never hides another."""
    reader = _Reader()
    for path in (each for each in paths if not tree.is_excluded(each, excluded)):
        if path.name in (tree.CHART, *tree.KUSTOMIZATIONS) and os.path.isfile(path):  # noqa: PTH113
            path = path.parent
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
            reader.folder(path, namespace, excluded)
        else:
            reader.file(path, is_named=True)
    files_with_pods = {each.location.file for each in reader.manifests.unjudged if each.location}
    reach.assign(reader.plain, {path for path in reader.plain if files.name_of(path) in files_with_pods})
    return reader.manifests


class _Reader:
    """What was merely found in a folder may be a template or a patch. What was named has to be whole."""

    def __init__(self) -> None:
        self.manifests = Manifests()
        self.plain: dict[Path, list[Manifest]] = {}
        self._seen: set[str] = set()

    def folder(self, root: Path, namespace: str, excluded: Sequence[str]) -> None:
        found = tree.survey(root, excluded)
        self.manifests.errors += found.errors
        self.manifests.unjudged += found.unjudged
        jobs: dict[Path, Callable[[], str]] = {
            **{each / tree.CHART: partial(renderers.chart, each, namespace) for each in found.charts},
            **{each: partial(renderers.overlay, each.parent) for each in found.kustomizations},
        }
        if not (jobs or found.plain or found.unjudged):
            cause = "it has no chart, overlay, or .yaml, .yml or .json file"
            self.manifests.errors.append(InputError(Location(files.name_of(root)), cause))
        for batch in batched(found.plain, _FILES_AT_ONCE, strict=False):
            for file, parsed in zip(batch, map_over_cores(_parsed, batch, least_each=100), strict=True):
                self.file(file, is_named=False, is_stray=file in found.strays, parsed=parsed)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outputs = {file: pool.submit(job) for file, job in jobs.items() if self._is_new(file)}
            for file, output in outputs.items():
                self._rendered(file, output.result, is_named=file.parent == root)

    def file(
        self, path: Path, *, is_named: bool, is_stray: bool = False, parsed: list[Written] | None = None
    ) -> None:
        if not self._is_new(path):
            return
        name = files.name_of(path)

        def refuse(error: InputError) -> None:
            is_valid = not is_named and (is_stray or isinstance(error, TemplateError))
            self._note(error, "A file", is_error=not is_valid)

        try:
            text = "" if parsed else files.text_of(path)
            documents = parsed or parser.parse(text, name)
        except InputError as error:
            refuse(error)
            return
        sources = _helm_sources(text, None) if path == files.STDIN else []
        objects = list(_objects_in(documents, Origin(name), sources))
        values = [each.value for each in documents]
        if is_named and not objects and not any(map(_is_list, values)):
            cause = "it holds no Kubernetes object, as nothing in it has an apiVersion and a kind"
            refuse(InputError(Location(name), cause if any(values) else "it is empty"))
        self.plain[path] = self._admit(objects, refuse, may_be_patch=not is_named)

    def _rendered(self, file: Path, output: Callable[[], str], *, is_named: bool) -> None:
        unit, is_chart = files.name_of(file.parent), file.name == tree.CHART
        refuse = partial(self._note, what="A chart" if is_chart else "An overlay", is_error=is_named)
        try:
            text = output()
            documents = parser.parse(text, unit)
            if not any(each.value for each in documents):
                raise InputError(Location(unit), "it renders nothing, with its default values")
        except InputError as error:
            refuse(error)
            return
        origin = Origin(files.name_of(file), ("rendered", unit), unit, has_lines=False)
        self._admit(
            _objects_in(documents, origin, _helm_sources(text, file.parent) if is_chart else []), refuse
        )

    def _admit(
        self, objects: Iterable[Manifest], refuse: Callable[[InputError], None], *, may_be_patch: bool = False
    ) -> list[Manifest]:
        admitted = []
        for obj in objects:
            try:
                if not kinds.matters(obj):
                    why = kinds.unjudged_because(obj)
                elif may_be_patch and kinds.is_patch(obj):
                    why = "it is not whole, and so is taken for a patch"
                else:
                    why = None
                    validation.validate(obj)
                    admitted.append(obj)
            except InputError as error:
                refuse(error)
            else:
                self.manifests.unjudged += [Unjudged.of(obj, why)] if why else []
        self.manifests.objects += admitted
        return admitted

    def _note(self, error: InputError, what: str, *, is_error: bool) -> None:
        if is_error:
            self.manifests.errors.append(error)
        else:
            self.manifests.unjudged.append(Unjudged(what, error.cause, error.location))

    def _is_new(self, path: Path) -> bool:
        is_new = (real := os.path.realpath(path)) not in self._seen
        self._seen.add(real)
        return is_new


def _parsed(file: Path) -> list[Written] | None:
    """None for a file that is at fault, which is then read again for its error, and for a pipe."""
    with suppress(InputError):
        return parser.parse(files.text_of(file), "") if file.is_file() else None
    return None


def _helm_sources(text: str, chart: Path | None) -> list[tuple[int, str]]:
    """The template that Helm names at each line. Its paths start with the chart's name, not its folder."""
    lines = enumerate(text.split("\n")) if "# Source: " in text else ()
    named = ((number, match[1]) for number, line in lines if (match := _HELM_SOURCE.match(line)))
    return [
        (number, files.name_of(chart / path.partition("/")[2]) if chart else path) for number, path in named
    ]


def _objects_in(values: list[Written], origin: Origin, sources: list[tuple[int, str]]) -> Iterator[Manifest]:
    for written in values:
        if isinstance(value := written.value, list):
            yield from _objects_in(written.items(), origin, sources)
        elif _is_list(value):
            for item in value.get("items", ()):
                # The API server's own lists, such as a DeploymentList, give the kind only once.
                if isinstance(item, dict) and "kind" not in item and value["kind"] != "List":
                    item.update(kind=value["kind"].removesuffix("List"), apiVersion=value.get("apiVersion"))
            yield from _objects_in([written.field("items")[1]] if "items" in value else [], origin, sources)
        elif isinstance(value, dict) and len(value.keys() & {"apiVersion", "kind", "metadata"}) >= 2:
            before = bisect(sources, (written.line, ""))
            yield Manifest(
                written, origin._replace(file=sources[before - 1][1], has_lines=False) if before else origin
            )


def _is_list(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and str(value.get("kind")).endswith("List")
        and isinstance(value.get("items", []), list)
    )
