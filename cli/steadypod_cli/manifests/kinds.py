"""Which objects are of a kind that is read here."""

from difflib import get_close_matches
from typing import Any

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, quoted
from steadypod_cli.manifests.located import InputError, locate
from steadypod_cli.manifests.schema import GROUPS, OTHER_GROUPS

_DEPLOYING = {
    "helm.toolkit.fluxcd.io": ("HelmRelease",),
    "argoproj.io": ("Application", "ApplicationSet"),
    "helm.cattle.io": ("HelmChart",),
}
_RUN_BY_OPERATORS = {
    "monitoring.coreos.com": ("Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"),
    "postgresql.cnpg.io": ("Cluster", "Pooler"),
    "kafka.strimzi.io": ("Kafka", "KafkaConnect"),
}
_DESCRIBING_PODS = (
    "CustomResourceDefinition",
    "ControllerRevision",
    "ClusterPolicy",
    "Policy",
    "PodTemplate",
)
_FLUX_CHANGES = {"patches", "patchesStrategicMerge", "components", "postBuild", "targetNamespace"}


def matters(obj: Json) -> bool:
    """Whether the object is of a kind that is read here, and not a namesake from another group."""
    kind, version = obj.get("kind"), obj.get("apiVersion")
    if not isinstance(kind, str):
        raise InputError(locate(obj, "kind"), "an object has no kind")
    if kind not in GROUPS:
        _refuse_misspelling(obj, kind, version)
        return False
    if not isinstance(version, str):
        raise InputError(locate(obj, "apiVersion"), f"a {kind} has no apiVersion")
    if kind == "DeploymentConfig" and version == "v1":  # OpenShift's older name for its group.
        obj["apiVersion"] = version = API_VERSIONS[kind]
    group = version.rpartition("/")[0]
    if group.lower() in ("", "extensions", GROUPS[kind]) and group != GROUPS[kind]:
        cause = f"Kubernetes serves no {kind} in {quoted(version)}; use {GROUPS[kind]}/v1".replace(" /", " ")
        raise InputError(locate(obj, "apiVersion"), cause)
    return group in (GROUPS[kind], OTHER_GROUPS.get(kind))


def _refuse_misspelling(obj: Json, kind: str, version: object) -> None:
    """A workload that was passed over in silence would look like a clean one."""
    if (version == "apps/v1" and kind != "ControllerRevision") or (
        version == "v1" and kind.capitalize() in GROUPS
    ):
        [nearest] = get_close_matches(kind[:100].capitalize(), GROUPS, n=1, cutoff=0)
        raise InputError(locate(obj, "kind"), f"there is no kind {quoted(kind)}; the nearest is {nearest}")


def unjudged_because(obj: Json) -> str | None:
    """Why an object of a kind that is not read here may make pods all the same."""
    kind, group = obj["kind"], str(obj.get("apiVersion")).rpartition("/")[0]
    if kind in _DEPLOYING.get(group, ()):
        return "it has another tool fetch and render its manifests"
    if kind == "Kustomization" and group.endswith("fluxcd.io"):
        changes = isinstance(obj.get("spec"), dict) and _FLUX_CHANGES.intersection(obj["spec"])
        return "Flux changes the manifests of its path as it applies them" if changes else None
    if kind in _RUN_BY_OPERATORS.get(group, ()):
        return "an operator makes its pods"
    if kind not in _DESCRIBING_PODS and _has_containers(obj):
        return "it holds pods, but is of a kind that is not modelled"
    return None


def is_patch(obj: Json) -> bool:
    """Whether it lacks a whole part that Kubernetes requires, and that a patch leaves out."""
    spec = obj.get("spec")
    fields = spec.keys() if isinstance(spec, dict) else set()
    if obj["kind"] in ("HorizontalPodAutoscaler", "ScaledObject"):
        return "scaleTargetRef" not in fields
    lacks_pods = obj["kind"] in API_VERSIONS and fields.isdisjoint({"template", "workloadRef"})
    return lacks_pods or (obj["apiVersion"] == "apps/v1" and "selector" not in fields)


def _has_containers(value: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("containers"), list) or any(map(_has_containers, value.values()))
    return isinstance(value, list) and any(map(_has_containers, value))
