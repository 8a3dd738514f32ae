"""The kinds of workload, reduced to what the rules need to know."""

import math
import re
from dataclasses import dataclass

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key, controller_of, dig, name_of, uid_of
from steadypod.kube.pods import tolerates
from steadypod.settings.levels import Annotations, settings_of

REVISION_KINDS = {
    "Deployment": "ReplicaSet",
    "Rollout": "ReplicaSet",
    "DeploymentConfig": "ReplicationController",
}
"""The workloads that own their pods through one object for each revision, and that object's kind."""

NODE_FAILURE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


@dataclass(frozen=True, slots=True)
class Workload:
    key: Key
    uid: str
    annotations: Annotations
    template_annotations: Annotations
    replicas: int
    recreate: bool
    max_surge: int
    """How many pods above `replicas` the workload may run by its own strategy."""
    tolerated: tuple[str, ...]
    """The node failure taints for which the template brings its own toleration."""
    names_node: bool
    """Whether the template binds its pods to a node, past the scheduler."""
    serves: bool
    """Whether the template declares a port or a readiness probe."""

    @property
    def kind(self) -> str:
        return self.key.kind

    @property
    def is_lone(self) -> bool:
        return self.replicas <= 1 and self.kind != "DaemonSet"

    @classmethod
    def of(cls, obj: Json) -> Workload:
        spec = obj.get("spec") or {}
        template = spec.get("template") or {}
        tolerations = dig(template, "spec", "tolerations") or ()
        replicas = 1 if spec.get("replicas") is None else spec["replicas"]
        return cls(
            key=Key(obj["kind"], dig(obj, "metadata", "namespace") or "", name_of(obj)),
            uid=uid_of(obj),
            annotations=settings_of(obj),
            template_annotations=settings_of(template),
            replicas=replicas,
            recreate=dig(spec, "strategy", "type") == "Recreate",
            max_surge=scaled(_max_surge(obj), max(replicas, 1)),
            tolerated=tuple(
                taint
                for taint in NODE_FAILURE_TAINTS
                if any(tolerates(each, taint, "NoExecute") for each in tolerations)
            ),
            names_node=bool(dig(template, "spec", "nodeName")),
            serves=any(
                each.get("ports") or each.get("readinessProbe")
                for each in dig(template, "spec", "containers") or ()
            ),
        )


def is_workload(reference: Json) -> bool:
    """Whether an object or owner reference is of a known kind, and not a namesake from another group."""
    known = API_VERSIONS.get(reference.get("kind", ""))
    return known is not None and _group(known) == _group(reference.get("apiVersion", ""))


def parent_of(obj: Json) -> Json | None:
    """The reference to the workload of which this object is one revision."""
    owner = controller_of(obj)
    if owner and is_workload(owner) and REVISION_KINDS.get(owner["kind"]) == obj["kind"]:
        return owner
    return None


def selector_of(obj: Json) -> Json:
    selector: Json = dig(obj, "spec", "selector") or {}
    plain_labels = obj["kind"] in ("ReplicationController", "DeploymentConfig", "Service")
    return {"matchLabels": selector} if plain_labels else selector


def scaled(amount: int | str, total: int) -> int:
    """A count or a percentage of the total, rounded up as Kubernetes does for surge and budgets."""
    if isinstance(amount, str) and amount.endswith("%"):
        return math.ceil(int(amount[:-1]) * total / 100)
    return int(amount)


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _max_surge(obj: Json) -> int | str:
    strategy = dig(obj, "spec", "strategy") or {}
    match obj["kind"], strategy.get("type"):
        case "Deployment", None | "RollingUpdate":
            surge = dig(strategy, "rollingUpdate", "maxSurge")
        case "DeploymentConfig", None | "Rolling":
            surge = dig(strategy, "rollingParams", "maxSurge")
        case "Rollout", _:
            surge = dig(strategy, "canary", "maxSurge")
        case "ReplicaSet" | "ReplicationController", _:
            # Under a controller that we do not know, two copies may well be wrong.
            surge = 0 if controller_of(obj) else 1
        case _:
            surge = 0
    if surge is None:
        return "25%"
    # The API server lets a custom resource hold any string here.
    return surge if re.fullmatch(r"[0-9]{1,10}%?", str(surge)) else 0
