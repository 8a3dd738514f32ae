"""The objects that lead requests to a Service."""

from steadypod.kube.objects import Json, Key, dig
from steadypod_cli.manifests.schema import GATEWAY_ROUTES


def backends(obj: Json) -> set[Key]:
    """The Services that it sends requests to."""
    spec, references = obj.get("spec") or {}, []
    if obj["kind"] == "Route":
        references = [spec.get("to"), *spec.get("alternateBackends", ())]
    elif obj["kind"] == "Ingress":
        paths = (path for rule in spec.get("rules") or () for path in dig(rule, "http", "paths") or ())
        references = [dig(spec, "defaultBackend", "service"), *(dig(p, "backend", "service") for p in paths)]
    elif obj["kind"] in GATEWAY_ROUTES:
        references = [each for rule in spec.get("rules") or () for each in rule.get("backendRefs") or ()]
    elif obj["kind"] == "TargetGroupBinding":
        references = [spec.get("serviceRef")]
    return _keys(obj, "Service", references)


def run_by(door: Json) -> set[Key]:
    """The objects that say which load balancer serves it."""
    if door["kind"] in GATEWAY_ROUTES:
        return _keys(door, "Gateway", door["spec"].get("parentRefs") or [])
    name = door["kind"] == "Ingress" and door["spec"].get("ingressClassName")
    return {Key("IngressClass", "", name)} if name else set()


def _keys(obj: Json, kind: str, references: list[Json | None]) -> set[Key]:
    return {
        Key(kind, each.get("namespace") or obj["metadata"]["namespace"], each["name"])
        for each in references
        if each and "name" in each and each.get("kind", kind) == kind
    }
