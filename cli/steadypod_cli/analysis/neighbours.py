"""Gives each workload its Services, budgets and routes, through indexes: trying every pair takes minutes."""

from collections import defaultdict

from steadypod.kube.objects import Json, Key, dig, key_of, labels_of
from steadypod.kube.selectors import requirements_of, selects
from steadypod.model.workloads import selector_of
from steadypod_cli.analysis import routes
from steadypod_cli.analysis.source import Company, PodSource
from steadypod_cli.manifests.reach import InReach, Reach, reach_of

_REVISION_LABELS = ("pod-template-hash", "rollouts-pod-template-hash")
_MEMBER_LABEL = "statefulset.kubernetes.io/pod-name"


def introduce(sources: list[PodSource], objects: list[Json], known: InReach[Key, Json]) -> None:
    selecting = sorted(filter(_has_selector, objects), key=lambda each: len(reach_of(each)))
    index = _ByLabel(sources, set(map(reach_of, selecting)))
    doors: InReach[Key, Json] = InReach()
    for obj in objects:
        for service in routes.backends(obj):
            doors.add(obj, service, obj)

    found: dict[PodSource, dict[Key, Json]] = defaultdict(dict)
    for obj in selecting:  # Of two namesakes the nearer comes last, and counts.
        key, chosen = key_of(obj), index.chosen_by(obj)
        company = Company.of(chosen)
        for source in chosen:
            found[source][key], source.companions[key] = obj, company
        if member := obj["kind"] == "Service" and obj["spec"]["selector"].get(_MEMBER_LABEL):
            for source in index.statefulsets_named(obj, member.rpartition("-")[0]):
                source.member_services.append(obj)
    for source, near in found.items():
        leading = {key_of(door): door for key in near for door in doors.all(source.obj, key)}
        behind = (key for door in leading.values() for key in routes.run_by(door))
        runners = {key: runner for key in behind if (runner := known.nearest(source.obj, key))}
        for key, obj in (near | leading | runners).items():
            source.neighbours.setdefault(key.kind, []).append(obj)


class _ByLabel:
    def __init__(self, sources: list[PodSource], reaches: set[Reach]) -> None:
        self._sources: dict[tuple[object, ...], list[PodSource]] = defaultdict(list)
        for source in sources:
            own, key = reach_of(source.obj), source.key
            names = [(key.name,)] if key.kind == "StatefulSet" else []
            for reach in reaches.intersection(own[:depth] for depth in range(len(own) + 1)):
                for label in ((), *names, *labels_of(source.template).items()):
                    self._sources[reach, key.namespace, *label].append(source)

    def chosen_by(self, obj: Json) -> list[PodSource]:
        selector = _across_revisions(obj)
        pools = [
            [self._with(obj, each["key"], value) for value in set(each.get("values") or ())]
            for each in requirements_of(selector)
            if each["operator"] == "In"
        ]
        smallest = min(pools, key=lambda pool: sum(map(len, pool)), default=[self._with(obj)])
        return [each for group in smallest for each in group if selects(selector, labels_of(each.template))]

    def statefulsets_named(self, obj: Json, name: str) -> list[PodSource]:
        return self._with(obj, name)

    def _with(self, obj: Json, *label: str) -> list[PodSource]:
        return self._sources.get((reach_of(obj), obj["metadata"]["namespace"], *label)) or []


def _across_revisions(obj: Json) -> Json:
    """Its selector without the labels that a controller adds, and that no template shows."""
    selector = selector_of(obj)
    lasting = {k: v for k, v in (selector.get("matchLabels") or {}).items() if k not in _REVISION_LABELS}
    return selector | {"matchLabels": lasting} if lasting else selector


def _has_selector(obj: Json) -> bool:
    """An empty selector matches every pod for a budget, but none for a Service."""
    if obj["kind"] == "Service":
        return bool(obj["spec"].get("selector")) and obj["spec"].get("type") != "ExternalName"
    return obj["kind"] == "PodDisruptionBudget" and dig(obj, "spec", "selector") is not None
