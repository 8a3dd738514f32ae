"""Questions about one pod."""

from collections.abc import Container

from steadypod.kube.objects import (
    Json,
    annotations_of,
    condition_of,
    dig,
    format_time,
    is_terminating,
    labels_of,
    name_of,
    parse_time,
)

_NAMES_SHOWN = 3
_DO_NOT_DISRUPT = {
    "karpenter.sh/do-not-disrupt": "true",
    "karpenter.sh/do-not-evict": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}
_STARTING = ("ContainerCreating", "PodInitializing")


def untouchable_because(pod: Json) -> str | None:
    """Why steadypod never touches this pod, whatever the settings say."""
    if "openshift.io/deployer-pod-for.name" in labels_of(pod):
        return "it is an OpenShift deployer pod"
    if "kubernetes.io/config.mirror" in annotations_of(pod):
        return "it mirrors a static pod"
    if pod["spec"].get("restartPolicy") not in (None, "Always"):
        return "it runs to completion"
    return None


def do_not_disrupt(pod: Json) -> str | None:
    """The annotation by which the pod's owner has asked autoscalers to leave it where it is."""
    annotations = annotations_of(pod)
    for key, value in _DO_NOT_DISRUPT.items():
        if key in annotations and annotations[key].lower() == value:
            return key
    return None


def node_name(pod: Json) -> str:
    return pod["spec"].get("nodeName") or ""


def is_dead(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Failed", "Succeeded")


def is_live(pod: Json) -> bool:
    return not is_dead(pod) and not is_terminating(pod)


def is_ready(pod: Json) -> bool:
    return condition_of(pod, "Ready").get("status") == "True"


def is_serving(pod: Json) -> bool:
    return is_live(pod) and is_ready(pod)


def ready_since(pod: Json) -> float:
    """When its readiness last changed."""
    return parse_time(condition_of(pod, "Ready").get("lastTransitionTime"))


def with_readiness(pod: Json, now: float, fields: Json, types: Container[str] = ("Ready",)) -> list[Json]:
    """The pod's conditions, with these fields in place of its readiness."""
    changed = {"lastTransitionTime": format_time(now)} | fields
    return [
        {"type": each["type"]} | changed if each["type"] in types else each
        for each in pod["status"]["conditions"]
    ]


def container_statuses(pod: Json) -> list[Json]:
    status = pod.get("status") or {}
    return [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]


def waiting_state(pod: Json) -> Json:
    """That of the first container that waits for more than its turn."""
    states = (dig(status, "state", "waiting") for status in container_statuses(pod))
    return next((each for each in states if each and each.get("reason") not in _STARTING), {})


def claim_names(pod: Json) -> list[str]:
    volumes = pod["spec"].get("volumes") or ()
    return [name for volume in volumes if (name := dig(volume, "persistentVolumeClaim", "claimName"))]


def tolerates(toleration: Json, key: str, effect: str) -> bool:
    """Whether a toleration is meant for taints of this key and effect."""
    return (toleration.get("key") or key) == key and (toleration.get("effect") or effect) == effect


def some_names(pods: list[Json]) -> str:
    """The first few names, for a message."""
    names = sorted(map(name_of, pods))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def port_number(container: Json, port: int | str | None) -> int | None:
    """A port by number, however it was given; None if the container has no port of that name."""
    if not isinstance(port, str):
        return port
    return next(
        (each["containerPort"] for each in container.get("ports") or () if each.get("name") == port), None
    )


def delete_command(pod: Json) -> str:
    return f"kubectl delete pod {name_of(pod)} -n {pod['metadata']['namespace']}"
