"""The pod that a template would become, without asking a cluster."""

import jsonpatch
import orjson

from steadypod.kube.objects import Json, annotations_of, labels_of, name_of
from steadypod.kube.pods import tolerates
from steadypod.model.workloads import NODE_FAILURE_TAINTS
from steadypod.rules.admission.drain_delay import DEFAULT_GRACE_SECONDS, GRACE, KILLING_PROBES
from steadypod.rules.admission.probes import PROBE_DEFAULTS
from steadypod.rules.admission.tolerations import kubernetes_default


def pod_of(owner: Json, template: Json) -> Json:
    """The pod as the webhook would be shown it, as far as the rules can tell the difference."""
    metadata = {
        "name": name_of(owner),
        "generateName": owner["metadata"].get("generateName"),
        "namespace": owner["metadata"]["namespace"],
        "labels": labels_of(template),
        "annotations": annotations_of(template),
    }
    spec = _copy(template["spec"])
    spec.setdefault(GRACE, DEFAULT_GRACE_SECONDS)
    for container in (*spec["containers"], *spec.get("initContainers", ())):
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port["containerPort"])
        for name in ("readinessProbe", *KILLING_PROBES):
            if probe := container.get(name):
                _default_probe(probe)
    tolerations = spec.setdefault("tolerations", [])
    for taint in NODE_FAILURE_TAINTS:
        if not any(tolerates(each, taint, "NoExecute") for each in tolerations):
            tolerations.append(kubernetes_default(taint))
            if owner["kind"] == "DaemonSet":
                del tolerations[-1]["tolerationSeconds"]
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": _copy(metadata), "spec": spec}


def patched(pod: Json, patch: list[Json]) -> Json:
    result: Json = jsonpatch.apply_patch(_copy(pod), patch, in_place=True)
    return result


def _default_probe(probe: Json) -> None:
    probe.update({name: probe.get(name) or default for name, default in PROBE_DEFAULTS.items()})
    if "httpGet" in probe:
        probe["httpGet"].setdefault("path", "/")
        probe["httpGet"].setdefault("scheme", "HTTP")
    if "grpc" in probe:
        probe["grpc"].setdefault("service", "")


def _copy(value: Json) -> Json:
    copy: Json = orjson.loads(orjson.dumps(value))
    return copy
