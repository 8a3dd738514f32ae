"""Which objects belong together, where one folder holds several environments.

An object's reach is a path in the tree of folders, files and parts of files. It applies to the workloads at
or below that path. It starts from the object's own folder, and goes up until it has a workload below it. So
`prod/budget.yaml` stays within `prod/`, while `services/web.yaml` gets as far as `deployments/web.yaml`.
Where one folder defines an object twice, each file, or each run of a file, is a place of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, key_of
from steadypod_cli.manifests.located import Manifest, origin_of

Reach = tuple[str, ...]


def reach_of(obj: Json) -> Reach:
    origin = origin_of(obj)
    return origin.reach if origin else ()


def assign(files: dict[Path, list[Manifest]], unjudged: set[Path]) -> None:
    """Set the reach of the objects of plain files. The `unjudged` files count as having a workload."""
    places: list[tuple[Reach, list[Manifest]]] = []
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    for folder, members in by_folder.items():
        path = folder.resolve().parts
        defined = Counter(key_of(obj) for file in members for obj in files[file] if _is_workload(obj))
        for file in members:
            if any(defined[key_of(obj)] > 1 for obj in files[file] if _is_workload(obj)):
                places += (((*path, file.name, str(n)), run) for n, run in enumerate(_runs(files[file])))
            else:
                places.append((path, files[file]))
    inhabited = {
        above for place, objects in places if any(map(_is_workload, objects)) for above in _upwards(place)
    }
    inhabited.update(above for file in unjudged for above in _upwards(file.parent.resolve().parts))
    for place, objects in places:
        reach = next((above for above in _upwards(place) if above in inhabited), place)
        for obj in objects:
            obj.origin = obj.origin._replace(reach=reach)


class InReach[K: Hashable, V]:
    """Values by key, each for the workloads that are within the reach of the object that it came from."""

    def __init__(self) -> None:
        self._values: dict[K, dict[Reach, list[V]]] = {}

    def add(self, holder: Json, key: K, value: V) -> None:
        self._values.setdefault(key, {}).setdefault(reach_of(holder), []).append(value)

    def all(self, obj: Json, key: K) -> list[V]:
        """The nearest last."""
        if not (found := self._values.get(key)):
            return []
        return [value for above in reversed(list(_upwards(reach_of(obj)))) for value in found.get(above, ())]

    def nearest(self, obj: Json, key: K) -> V | None:
        found = self._values.get(key)
        return (
            next((found[each][-1] for each in _upwards(reach_of(obj)) if each in found), None)
            if found
            else None
        )


def _upwards(place: Reach) -> Iterator[Reach]:
    return (place[:depth] for depth in range(len(place), -1, -1))


def _runs(objects: list[Manifest]) -> list[list[Manifest]]:
    """Split wherever an object is defined again, as where two renderings were joined."""
    runs: list[dict[object, Manifest]] = [{}]
    for obj in objects:
        if key_of(obj) in runs[-1]:
            runs.append({})
        runs[-1][key_of(obj)] = obj
    return [list(run.values()) for run in runs]


def _is_workload(obj: Json) -> bool:
    return obj["kind"] in API_VERSIONS
