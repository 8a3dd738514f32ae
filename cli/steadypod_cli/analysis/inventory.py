"""Sorts a heap of objects, from files or a cluster, into workloads and what bears on each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from steadypod import marks
from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key, controller_of, dig, key_of, labels_of, name_of
from steadypod.kube.pods import claim_names
from steadypod.kube.selectors import requirements_of, selects
from steadypod.kube.volumes import is_shared
from steadypod.model.context import Context
from steadypod.model.workloads import Workload, selector_of
from steadypod.settings.config import Config
from steadypod.settings.levels import settings_of
from steadypod_cli.analysis.templates import pod_of
from steadypod_cli.manifests.located import Location, Steps, locate

_TEMPLATE_PATHS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*API_VERSIONS, "Job"), ("spec", "template")),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    "Pod": (),
}
_REVISION_LABELS = ("pod-template-hash", "rollouts-pod-template-hash")
_MEMBER_LABEL = "statefulset.kubernetes.io/pod-name"
_ENABLED = (f"{marks.PREFIX}enabled", "true")
_FOR_REAL = (f"{marks.PREFIX}dry-run", "false")


@dataclass
class PodSource:
    """Something that makes pods."""

    obj: Json
    template_holder: Json
    """The object itself, or the Deployment whose template a Rollout borrows."""
    home: Json
    """Its Namespace, or nothing if that was not given."""
    pod: Json
    context: Context
    opted_in: Context
    """The context as it would be with the workload opted in."""
    neighbours: list[Json] = field(default_factory=list)
    """The Services and budgets that select its pods, and the Ingresses and Routes that lead to those."""
    shared_budgets: set[str] = field(default_factory=set)
    """The names of those of its budgets that count another workload's pods too."""
    member_services: list[Json] = field(default_factory=list)
    """The Services that select a single member of a StatefulSet."""
    has_quota: bool = False
    has_ready_path: bool | None = None
    """Whether a running pod was seen to have /readyz; None if none was asked."""

    @cached_property
    def key(self) -> Key:
        key = key_of(self.obj)
        return key._replace(name=key.name or self.obj["metadata"]["generateName"])

    @property
    def title(self) -> str:
        return f"{self.key.kind} {self.key.namespace}/{self.key.name}"

    @property
    def protected(self) -> bool:
        return self.context.settings.enabled and not self.context.settings.dry_run

    def near(self, kind: str) -> list[Json]:
        return [each for each in self.neighbours if each["kind"] == kind]

    @property
    def is_served_by_revision(self) -> bool:
        """Whether a Service selects one revision, and no controller moves it on to the next."""
        return any(_REVISION_LABELS[0] in each["spec"]["selector"] for each in self.near("Service"))

    def locate_in_template(self, *steps: str | int) -> Location | None:
        path: Steps = _TEMPLATE_PATHS[self.template_holder["kind"]]
        return locate(self.template_holder, *path, *steps)


@dataclass
class Inventory:
    sources: list[PodSource] = field(default_factory=list)
    skipped: list[tuple[Key, str]] = field(default_factory=list)
    """What could not be judged, and why."""


def take(objects: list[Json], namespace: str, config: Config) -> Inventory:
    """`namespace` is that of the objects that name none."""
    for obj in objects:
        if obj["kind"] != "Namespace" and not obj["metadata"].get("namespace"):
            obj["metadata"]["namespace"] = namespace
    known = {key_of(obj): obj for obj in objects}
    floors = {
        _beside(obj, obj["spec"]["scaleTargetRef"]): obj["spec"].get("minReplicas", 1)
        for obj in objects
        if obj["kind"] == "HorizontalPodAutoscaler"
    }
    lenders = {_beside(obj, ref) for obj in objects if (ref := _template_reference(obj))}
    inventory = Inventory()
    for obj in objects:
        owner = controller_of(obj)
        if obj["kind"] not in _TEMPLATE_PATHS or (owner and _beside(obj, owner) in known):
            continue
        if key_of(obj) in lenders and obj["spec"].get("replicas") == 0:
            continue  # It is only there to hold a Rollout's template.
        holder = obj
        if borrowed := _template_reference(obj):
            holder = known.get(_beside(obj, borrowed)) or {}
            if not dig(holder, "spec", "template") or holder["kind"] not in API_VERSIONS:
                why = f"its template is in {borrowed['kind']} {borrowed['name']}, which was not given"
                inventory.skipped.append((key_of(obj), why))
                continue
        inventory.sources.append(_source(obj, holder, known, floors.get(key_of(obj)), config))
    _introduce(inventory.sources, objects)
    return inventory


def _source(obj: Json, holder: Json, known: dict[Key, Json], floor: int | None, config: Config) -> PodSource:
    template = dig(holder, *_TEMPLATE_PATHS[holder["kind"]])
    pod = pod_of(obj, template)
    namespace = obj["metadata"]["namespace"]
    workload = None
    if obj["kind"] in API_VERSIONS:
        # An autoscaled workload runs at least its floor, and often leaves `replicas` out.
        scale = {"replicas": floor} if floor else {}
        workload = Workload.of(obj | {"spec": obj["spec"] | {"template": template} | scale})
    claims = {name: known.get(Key("PersistentVolumeClaim", namespace, name)) for name in claim_names(pod)}
    shared = frozenset(name for name, claim in claims.items() if claim and is_shared(claim))

    home = known.get(Key("Namespace", "", namespace), {})
    context = Context.of(config, workload, config.namespace_level(home) if home else (), pod)
    # Opting in again would count as the workload's own consent, which its namespace's does not.
    forced = (_FOR_REAL,) if context.settings.enabled else (_ENABLED, _FOR_REAL)
    opted_in = Context.of(replace(config, paused=False), workload, settings_of(home), pod, forced)
    return PodSource(obj, holder, home, pod, context.sharing(shared), opted_in.sharing(shared))


def _introduce(sources: list[PodSource], objects: list[Json]) -> None:
    """Give each source its neighbours, through indexes: trying every pair would take minutes."""
    by_label: dict[tuple[str, ...], list[PodSource]] = defaultdict(list)
    for source in sources:
        for label in ((), *labels_of(source.pod).items()):
            by_label[source.key.namespace, *label].append(source)
    doors: dict[Key, list[Json]] = defaultdict(list)
    for obj in objects:
        for name in set(_backends(obj)):
            doors[_beside(obj, {"kind": "Service", "name": name})].append(obj)

    sets = {source.key: source for source in sources if source.key.kind == "StatefulSet"}
    with_quota = {obj["metadata"]["namespace"] for obj in objects if obj["kind"] == "ResourceQuota"}

    for obj in objects:
        namespace = obj["metadata"].get("namespace", "")
        member = dig(obj, "spec", "selector", _MEMBER_LABEL) if obj["kind"] == "Service" else None
        if member and (owner := sets.get(Key("StatefulSet", namespace, member.rpartition("-")[0]))):
            owner.member_services.append(obj)
        if obj["kind"] in ("Service", "PodDisruptionBudget") and _has_selector(obj):
            selector = _across_revisions(obj)
            pools = [
                [by_label[namespace, each["key"], value] for value in set(each.get("values") or ())]
                for each in requirements_of(selector)
                if each["operator"] == "In"
            ]
            smallest = min(pools, key=lambda pool: sum(map(len, pool)), default=[by_label[namespace,]])
            chosen = [each for group in smallest for each in group if selects(selector, labels_of(each.pod))]
            shared = obj["kind"] == "PodDisruptionBudget" and len({each.key for each in chosen}) > 1
            for source in chosen:
                source.neighbours += [obj, *doors[key_of(obj)]]
                if shared:
                    source.shared_budgets.add(name_of(obj))
    for source in sources:
        source.has_quota = source.key.namespace in with_quota
        source.neighbours = _without_namesakes(source)


def _across_revisions(obj: Json) -> Json:
    """Its selector without the labels that a controller adds, and that no template shows."""
    selector = selector_of(obj)
    lasting = {k: v for k, v in (selector.get("matchLabels") or {}).items() if k not in _REVISION_LABELS}
    return selector | {"matchLabels": lasting} if lasting else selector


def _template_reference(obj: Json) -> Json | None:
    return obj["spec"].get("workloadRef") if obj["kind"] == "Rollout" else None


def _has_selector(obj: Json) -> bool:
    """An empty selector matches every pod for a budget, but none for a Service."""
    selector = obj["spec"].get("selector")
    return bool(selector) if obj["kind"] == "Service" else selector is not None


def _without_namesakes(source: PodSource) -> list[Json]:
    """A folder may define one object for each environment; the one in the workload's own file counts."""
    file = getattr(source.obj, "file", None)
    nearest_last = sorted(source.neighbours, key=lambda each: getattr(each, "file", None) == file)
    return list({(each["kind"], name_of(each)): each for each in nearest_last}.values())


def _backends(obj: Json) -> Iterator[str]:
    if obj["kind"] == "Route":
        yield dig(obj, "spec", "to", "name")
    elif obj["kind"] == "Ingress":
        yield dig(obj, "spec", "defaultBackend", "service", "name")
        for rule in obj["spec"].get("rules") or ():
            for path in dig(rule, "http", "paths") or ():
                yield dig(path, "backend", "service", "name")


def _beside(obj: Json, reference: Json) -> Key:
    return Key(reference["kind"], obj["metadata"].get("namespace", ""), reference["name"])
