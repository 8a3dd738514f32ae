"""The pod that a template would become, without asking a cluster."""

from typing import Any

from steadypod.kube.objects import Json, annotations_of, labels_of, name_of
from steadypod.kube.pods import tolerates
from steadypod.model.workloads import NODE_FAILURE_TAINTS
from steadypod.rules.admission.drain_delay import DEFAULT_GRACE_SECONDS, GRACE, KILLING_PROBES
from steadypod.rules.admission.probes import PROBE_DEFAULTS
from steadypod.rules.admission.tolerations import kubernetes_default


def pod_of(owner: Json, template: Json) -> Json:
    """The pod as the webhook would be shown it, as far as the rules can tell. It shares parts."""
    metadata = {
        "name": name_of(owner),
        "generateName": owner["metadata"].get("generateName"),
        "namespace": owner["metadata"]["namespace"],
        "labels": labels_of(template),
        "annotations": annotations_of(template),
    }
    spec = {GRACE: DEFAULT_GRACE_SECONDS} | template["spec"]
    for name in spec.keys() & {"containers", "initContainers"}:
        spec[name] = [_with_defaults(each, spec) for each in spec[name]]
    tolerations = spec["tolerations"] = list(spec.get("tolerations", ()))
    for taint in NODE_FAILURE_TAINTS:
        if not any(tolerates(each, taint, "NoExecute") for each in tolerations):
            tolerations.append(kubernetes_default(taint))
            if owner["kind"] == "DaemonSet":
                del tolerations[-1]["tolerationSeconds"]
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def patched(pod: Json, patch: list[Json]) -> Json:
    """With admission's patch, which only sets and removes fields. jsonpatch is slower than the rules."""
    result = dict(pod)
    for operation in patch:
        *steps, name = operation["path"].split("/")[1:]
        holder: Any = result
        for step in steps:
            key = int(step) if step.isdecimal() else step
            holder[key] = holder[key].copy()
            holder = holder[key]
        if operation["op"] == "remove":
            del holder[name.replace("~1", "/")]
        else:
            holder[name.replace("~1", "/")] = operation["value"]
    return result


def _with_defaults(container: Json, spec: Json) -> Json:
    probes = (name for name in ("readinessProbe", *KILLING_PROBES) if container.get(name))
    defaults: Json = {name: _probe_with_defaults(container[name]) for name in probes}
    if spec.get("hostNetwork") and "ports" in container:
        defaults["ports"] = [{"hostPort": each["containerPort"]} | each for each in container["ports"]]
    return container | defaults


def _probe_with_defaults(probe: Json) -> Json:
    probe = probe | {name: probe.get(name) or default for name, default in PROBE_DEFAULTS.items()}
    if "httpGet" in probe:
        probe["httpGet"] = {"path": "/", "scheme": "HTTP"} | probe["httpGet"]
    if "grpc" in probe:
        probe["grpc"] = {"service": ""} | probe["grpc"]
    return probe
