"""Sorts a heap of objects, from files or a cluster, into workloads and what bears on each."""

from dataclasses import dataclass, field, replace

from steadypod import marks
from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key, annotations_of, controller_of, dig, key_of
from steadypod.kube.pods import claim_names
from steadypod.kube.volumes import is_shared
from steadypod.model.context import Context
from steadypod.model.workloads import Workload
from steadypod.settings.config import Config
from steadypod.settings.levels import settings_of
from steadypod_cli.analysis import neighbours
from steadypod_cli.analysis.source import TEMPLATE_PATHS, PodSource
from steadypod_cli.manifests.located import Unjudged
from steadypod_cli.manifests.reach import InReach

_ENABLED = (f"{marks.PREFIX}enabled", "true")
_FOR_REAL = (f"{marks.PREFIX}dry-run", "false")
_CLUSTER_WIDE = ("Namespace", "IngressClass")


@dataclass
class Inventory:
    sources: list[PodSource] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)


def take(objects: list[Json], namespace: str, config: Config) -> Inventory:
    """`namespace` is that of the objects that name none."""
    known: InReach[Key, Json] = InReach()
    floors: InReach[Key, int] = InReach()
    lenders: InReach[Key, Json] = InReach()
    for obj in objects:
        if obj["kind"] in _CLUSTER_WIDE:
            obj["metadata"]["namespace"] = ""
        elif not obj["metadata"].get("namespace"):
            obj["metadata"]["namespace"] = namespace
        known.add(obj, key_of(obj), obj)
        if obj["kind"] == "ResourceQuota":
            known.add(obj, key_of(obj)._replace(name=""), obj)
        elif obj["kind"] in ("HorizontalPodAutoscaler", "ScaledObject"):
            floors.add(obj, _beside(obj, {"kind": "Deployment"} | obj["spec"]["scaleTargetRef"]), _floor(obj))
        elif borrowed := _template_reference(obj):
            lenders.add(obj, _beside(obj, borrowed), obj)

    inventory, unpaused = Inventory(), replace(config, paused=False)
    for obj in objects:
        if obj["kind"] not in TEMPLATE_PATHS:
            continue
        key, owner, holder = key_of(obj), controller_of(obj), obj
        if owner and known.nearest(obj, _beside(obj, owner)):
            continue
        if obj["spec"].get("replicas") == 0 and lenders.nearest(obj, key):
            continue  # It is only there to hold a Rollout's template.
        if borrowed := _template_reference(obj):
            holder = known.nearest(obj, _beside(obj, borrowed)) or {}
            if not dig(holder, "spec", "template") or holder["kind"] not in API_VERSIONS:
                why = f"its template is in {borrowed['kind']} {borrowed['name']}, which was not given"
                inventory.unjudged.append(Unjudged.of(obj, why))
                continue
        inventory.sources.append(_source(obj, holder, known, floors.nearest(obj, key), config, unpaused))
    neighbours.introduce(inventory.sources, objects, known)
    return inventory


def _source(
    obj: Json, holder: Json, known: InReach[Key, Json], floor: int | None, config: Config, unpaused: Config
) -> PodSource:
    template = dig(holder, *TEMPLATE_PATHS[holder["kind"]])
    namespace = obj["metadata"]["namespace"]
    workload = None
    if obj["kind"] in API_VERSIONS:
        # An autoscaled workload runs at least its floor, and often leaves `replicas` out.
        scale = {"replicas": floor} if floor is not None else {}
        workload = Workload.of(obj | {"spec": obj["spec"] | {"template": template} | scale})
    claims = {
        name: claim
        for name in claim_names(template)
        if (claim := known.nearest(obj, Key("PersistentVolumeClaim", namespace, name)))
    }
    shared = frozenset(name for name, claim in claims.items() if is_shared(claim))

    home = known.nearest(obj, Key("Namespace", "", namespace)) or {}
    context = Context.of(config, workload, config.namespace_level(home) if home else (), template)
    # Opting in again would count as the workload's own consent, which its namespace's does not.
    forced = (_FOR_REAL,) if context.settings.enabled else (_ENABLED, _FOR_REAL)
    opted_in = Context.of(unpaused, workload, settings_of(home), template, forced)
    if shared:
        context, opted_in = context.sharing(shared), opted_in.sharing(shared)
    has_quota = known.nearest(obj, Key("ResourceQuota", namespace, "")) is not None
    return PodSource(obj, holder, home, template, context, opted_in, list(claims.values()), has_quota)


def _floor(autoscaler: Json) -> int:
    """The fewest replicas that it runs while there is any work. KEDA goes to zero only when there is none."""
    held_at = annotations_of(autoscaler).get("autoscaling.keda.sh/paused-replicas", "")
    if held_at.isdecimal() and len(held_at) < 10:
        return int(held_at)
    least: int = autoscaler["spec"].get("minReplicas") or autoscaler["spec"].get("minReplicaCount") or 1
    return least


def _template_reference(obj: Json) -> Json | None:
    return obj["spec"].get("workloadRef") if obj["kind"] == "Rollout" else None


def _beside(obj: Json, reference: Json) -> Key:
    return Key(reference["kind"], obj["metadata"].get("namespace", ""), reference["name"])
