"""The types of the fields that the rules read. In a cluster the API server vouches for them; here we must.

A shape is a type, a `_Text` pattern, a list of one shape, or a mapping of shapes. In a mapping, "*" stands
for every key and a final "!" marks a field as required. Other fields pass unseen.
"""

import re
from difflib import get_close_matches
from typing import Any, NamedTuple

from steadypod.kube.objects import Json, dig, quoted
from steadypod.model.workloads import API_VERSIONS
from steadypod_cli.manifests.located import InputError, Steps, locate
from steadypod_cli.manifests.parser import UNRENDERED


class _Text(NamedTuple):
    pattern: str
    description: str
    or_number: bool = False


_NAME = _Text(r"(?s)(?!.*\{\{).{0,512}", "text of at most 512 characters")
_AMOUNT = _Text(r"[0-9]{1,9}%", 'a whole number, or a percentage such as "25%"', or_number=True)
_PORT = _Text(r"[\w-]{1,63}", "a port's number or name", or_number=True)
_LABELS = {"*": str}
_METADATA = {
    "name": _NAME,
    "generateName": _NAME,
    "namespace": _NAME,
    "uid": str,
    "labels": _LABELS,
    "annotations": _LABELS,
    "ownerReferences": [{"apiVersion": str, "kind!": str, "name!": str, "uid": str}],
}
_SELECTOR = {
    "matchLabels": _LABELS,
    "matchExpressions": [
        {
            "key!": str,
            "operator!": _Text("In|NotIn|Exists|DoesNotExist", "In, NotIn, Exists or DoesNotExist"),
            "values": [str],
        }
    ],
}
_HANDLER = {
    "exec": {"command": [str]},
    "httpGet": {"path": str, "port": _PORT, "scheme": str},
    "tcpSocket": {"port": _PORT},
    "grpc": {"port": int},
    "sleep": {"seconds": int},
}
_TIMINGS = ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
_PROBE = _HANDLER | dict.fromkeys((*_TIMINGS, "terminationGracePeriodSeconds"), int)
_CONTAINER = {
    "name!": _NAME,
    "image": _NAME,
    "restartPolicy": str,
    "ports": [{"name": str, "containerPort!": int, "protocol": str}],
    "lifecycle": {"preStop": _HANDLER},
    **dict.fromkeys(("readinessProbe", "livenessProbe", "startupProbe"), _PROBE),
}
_POD_SPEC = {
    "containers!": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "terminationGracePeriodSeconds": int,
    "restartPolicy": str,
    "nodeName": str,
    "readinessGates": [{"conditionType": str}],
    "tolerations": [{"key": str, "operator": str, "effect": str, "tolerationSeconds": int}],
    "volumes": [{"name": str, "persistentVolumeClaim": {"claimName!": str}}],
}
_TEMPLATE = {"metadata": _METADATA, "spec!": _POD_SPEC}
_PACE = {"maxSurge": _AMOUNT, "maxUnavailable": _AMOUNT}
_STRATEGY = {"type": str, "rollingUpdate": _PACE, "rollingParams": _PACE, "canary": _PACE}
_COMMON = {"replicas": int, "selector": _SELECTOR, "strategy": _STRATEGY, "updateStrategy": _STRATEGY}
_WORKLOAD = _COMMON | {"template!": _TEMPLATE, "volumeClaimTemplates": [{"metadata": _METADATA}]}
_REFERENCE = {"kind!": str, "name!": str}
_BACKEND = {"service": {"name": str}}
_PEERS = [{"podSelector": _SELECTOR}]

_SPECS: dict[tuple[str, str], Any] = {
    **{(version.rpartition("/")[0], kind): _WORKLOAD for kind, version in API_VERSIONS.items()},
    ("", "ReplicationController"): _WORKLOAD | {"selector": _LABELS},
    ("apps.openshift.io", "DeploymentConfig"): _WORKLOAD | {"selector": _LABELS},
    ("argoproj.io", "Rollout"): _COMMON | {"template": _TEMPLATE, "workloadRef": _REFERENCE},
    ("", "Pod"): _POD_SPEC,
    ("batch", "Job"): {"template!": _TEMPLATE},
    ("batch", "CronJob"): {"jobTemplate!": {"spec!": {"template!": _TEMPLATE}}},
    ("", "Namespace"): {},
    ("", "PersistentVolumeClaim"): {"accessModes": [str]},
    ("", "Service"): {
        "selector": _LABELS,
        "ports": [{"name": str, "port": int, "targetPort": _PORT}],
        **dict.fromkeys(("type", "clusterIP", "loadBalancerClass", "externalTrafficPolicy"), str),
    },
    ("policy", "PodDisruptionBudget"): {
        "selector": _SELECTOR,
        "minAvailable": _AMOUNT,
        "maxUnavailable": _AMOUNT,
    },
    ("autoscaling", "HorizontalPodAutoscaler"): {"scaleTargetRef!": _REFERENCE, "minReplicas": int},
    ("route.openshift.io", "Route"): {"to": {"name": str}},
    ("networking.k8s.io", "Ingress"): {
        "ingressClassName": str,
        "defaultBackend": _BACKEND,
        "rules": [{"http": {"paths": [{"backend": _BACKEND}]}}],
    },
    ("networking.k8s.io", "NetworkPolicy"): {
        "podSelector": _SELECTOR,
        "ingress": [{"from": _PEERS}],
        "egress": [{"to": _PEERS}],
    },
}
_GROUPS = {kind: group for group, kind in _SPECS}
_DESCRIPTIONS = {str: "text", int: "a whole number", dict: "a mapping", list: "a list"}


class _MismatchError(Exception):
    def __init__(self, cause: str, *steps: str | int) -> None:
        self.cause = cause
        self.steps: Steps = steps


def matters(obj: Json) -> bool:
    """Whether the object is of a kind that is read here, and not a namesake from another group."""
    kind, version = obj.get("kind"), obj.get("apiVersion")
    if not isinstance(kind, str):
        raise InputError(locate(obj, "kind"), "an object has no kind")
    if kind not in _GROUPS:
        _refuse_misspelling(obj, kind, version)
        return False
    if not isinstance(version, str):
        raise InputError(locate(obj, "apiVersion"), f"a {kind} has no apiVersion")
    if kind == "DeploymentConfig" and version == "v1":  # OpenShift's older name for its group.
        obj["apiVersion"] = version = API_VERSIONS[kind]
    group = version.rpartition("/")[0]
    if group.lower() in ("", "extensions", _GROUPS[kind]) and group != _GROUPS[kind]:
        cause = f"Kubernetes serves no {kind} in {quoted(version)}; use {_GROUPS[kind]}/v1".replace(" /", " ")
        raise InputError(locate(obj, "apiVersion"), cause)
    return group == _GROUPS[kind]


def _refuse_misspelling(obj: Json, kind: str, version: object) -> None:
    """A workload that was passed over in silence would look like a clean one."""
    if (version == "apps/v1" and kind != "ControllerRevision") or (
        version == "v1" and kind.capitalize() in _GROUPS
    ):
        [nearest] = get_close_matches(kind[:100].capitalize(), _GROUPS, n=1, cutoff=0)
        raise InputError(locate(obj, "kind"), f"there is no kind {quoted(kind)}; the nearest is {nearest}")


def validate(obj: Json) -> None:
    kind = obj["kind"]
    spec = "spec" if kind == "Namespace" else "spec!"
    try:
        _match(obj, {"metadata!": _METADATA, spec: _SPECS[_GROUPS[kind], kind]})
        if not (obj["metadata"].get("name") or obj["metadata"].get("generateName")):
            raise _MismatchError("is missing", "metadata", "name")
        if kind == "Rollout" and not (dig(obj, "spec", "template") or dig(obj, "spec", "workloadRef")):
            raise _MismatchError("is missing", "spec", "template")
    except _MismatchError as error:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in error.steps)
        cause = error.cause if error.cause == UNRENDERED else f"in a {kind}, {path[1:]} {error.cause}"
        raise InputError(locate(obj, *error.steps), cause) from None


def _match(value: Any, shape: Any) -> None:
    if isinstance(shape, dict):
        _expect(isinstance(value, dict), value, _DESCRIPTIONS[dict])
        for name, inner in shape.items():
            key = name.removesuffix("!")
            if key == "*":
                for each in value:
                    _match_within(value, each, inner)
            elif key != name and value.get(key) in (None, []):
                raise _MismatchError("is missing", key)
            elif key in value:
                _match_within(value, key, inner)
    elif isinstance(shape, list):
        _expect(isinstance(value, list), value, _DESCRIPTIONS[list])
        for index in range(len(value)):
            _match_within(value, index, shape[0])
    elif isinstance(shape, _Text):
        fits = re.fullmatch(shape.pattern, value) if type(value) is str else None
        _expect(bool(fits) or (shape.or_number and type(value) is int), value, shape.description)
    else:
        _expect(type(value) is shape, value, _DESCRIPTIONS[shape])


def _match_within(parent: Any, step: str | int, shape: Any) -> None:
    try:
        _match(parent[step], shape)
    except _MismatchError as error:
        error.steps = (step, *error.steps)
        raise


def _expect(holds: bool, value: Any, wanted: str) -> None:
    if holds:
        return
    if isinstance(value, str):
        if re.search(r"\{\{|^\$[{(]", value):
            raise _MismatchError(UNRENDERED)
        found = quoted(value) + ("; remove the quotes" if value.isdigit() and "number" in wanted else "")
    elif isinstance(value, dict | list):
        found = _DESCRIPTIONS[dict if isinstance(value, dict) else list]
    elif value is None:
        found = "empty"
    else:
        found = str(value).lower() + ("; put it in quotes" if wanted.startswith("text") else "")
    raise _MismatchError(f"must be {wanted}, not {found}")
