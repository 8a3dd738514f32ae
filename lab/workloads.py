"""Deploying, rolling and observing workloads. `name` is that of a Deployment from lab.manifests."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from lab import manifests
from lab.api import Api, Object
from lab.wait import wait_for

CUSTOM_KINDS = ("Rollout", "DeploymentConfig")


@contextmanager
def fresh_namespace(api: Api, annotations: Mapping[str, str] | None = None) -> Iterator[Api]:
    """The API as seen from a new namespace, whose deletion starts when the block ends."""
    metadata = {"generateName": "lab-", "annotations": dict(annotations or {})}
    name = api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})["metadata"]["name"]
    try:
        inside = api.within(name)
        wait_for(lambda: inside.get("ServiceAccount", "default"))  # No pod is admitted before it exists.
        yield inside
    finally:
        api.delete("Namespace", name)


def deploy(api: Api, deployment: Object, timeout: float = 120) -> list[Object]:
    """Apply a Deployment and a Service for it, and return its pods once all are ready."""
    name = deployment["metadata"]["name"]
    api.apply(manifests.service(name), deployment)
    wait_for_rollout(api, name, timeout)
    return ready_pods(api, name)


def create_as(api: Api, kind: str, deployment: Object) -> None:
    """Create a Deployment as any kind. For those whose controller is not here, also what it would create."""
    stored = api.create(deployment if kind == "Deployment" else manifests.as_kind(kind, deployment))
    if kind in CUSTOM_KINDS:
        api.create(manifests.first_revision(stored))


def define_custom_kinds(api: Api) -> None:
    api.apply(*map(manifests.custom_kind, CUSTOM_KINDS))
    for kind in CUSTOM_KINDS:
        wait_for(partial(api.path, kind), what=f"the kind {kind}")


def restart(api: Api, name: str) -> None:
    """Start a rollout, as `kubectl rollout restart` does."""
    stamp = {"kubectl.kubernetes.io/restartedAt": datetime.now(UTC).isoformat()}
    api.patch("Deployment", name, {"spec": {"template": {"metadata": {"annotations": stamp}}}})


def roll(api: Api, name: str, timeout: float = 120) -> None:
    restart(api, name)
    wait_for_rollout(api, name, timeout)


def scale(api: Api, name: str, replicas: int, timeout: float = 120) -> None:
    api.patch("Deployment", name, {"spec": {"replicas": replicas}})
    wait_for_rollout(api, name, timeout)


def wait_for_rollout(api: Api, name: str, timeout: float = 120) -> None:
    """Wait as `kubectl rollout status` does. Old pods may still be terminating afterwards."""

    def complete() -> bool:
        deployment = api.get("Deployment", name)
        status = deployment["status"]
        counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
        seen = status.get("observedGeneration") == deployment["metadata"]["generation"]
        assert seen, "the controller has not seen the change"
        assert counts == {deployment["spec"]["replicas"]}, f"the status is {status}"
        return True

    wait_for(complete, timeout, f"the rollout of {name}", interval=0.2)


def wait_until_at_rest(api: Api, timeout: float = 120) -> None:
    """Wait until each workload of the namespace has just its current pods, all ready."""

    def at_rest() -> bool:
        wanted = 0
        for each in (each for kind in ("Deployment", "StatefulSet", "DaemonSet") for each in api.list(kind)):
            status = each["status"]
            count = each["spec"].get("replicas", status.get("desiredNumberScheduled"))
            updated = status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
            assert status.get("observedGeneration") == each["metadata"]["generation"], name_of(each)
            assert updated == count, f"{name_of(each)} has {updated} of {count} new pods"
            wanted += count
        found = api.list("Pod", labels="app")
        unsettled = [name_of(pod) for pod in found if not is_ready(pod) or is_terminating(pod)]
        assert not unsettled, f"{unsettled} do not serve"
        return len(found) == wanted

    wait_for(at_rest, timeout, "the workloads to come to rest", interval=0.5)


def wait_for_old_pods(api: Api, name: str, timeout: float = 120) -> None:
    """Wait until no pod is terminating: a rollout can lose requests until then."""
    wait_for(lambda: not any(map(is_terminating, pods(api, name))), timeout, f"{name}'s old pods to go", 0.2)


def pods(api: Api, name: str) -> list[Object]:
    return api.list("Pod", labels=f"app={name}")


def ready_pods(api: Api, name: str) -> list[Object]:
    return [pod for pod in pods(api, name) if is_ready(pod) and not is_terminating(pod)]


def is_ready(pod_or_node: Object) -> bool:
    conditions = pod_or_node["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def is_terminating(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]


def name_of(item: Object) -> str:
    return str(item["metadata"]["name"])


def ready_endpoints(api: Api, service: str) -> set[str]:
    """The names of the pods that a Service sends new connections to."""
    return {
        endpoint["targetRef"]["name"]
        for endpoint_slice in api.list("EndpointSlice", labels=f"kubernetes.io/service-name={service}")
        for endpoint in endpoint_slice.get("endpoints") or []
        if endpoint["conditions"].get("ready")
    }


def service_url(api: Api, service: str, path: str = "/", scheme: str = "http") -> str:
    """By address, since the lab has no DNS."""
    spec = api.get("Service", service)["spec"]
    return f"{scheme}://{spec['clusterIP']}:{spec['ports'][0]['port']}{path}"


def events(api: Api, kind: str, name: str, reason: str = "") -> list[Object]:
    fields = f"involvedObject.kind={kind},involvedObject.name={name}" + (
        f",reason={reason}" if reason else ""
    )
    scope = api.within("") if kind in ("Node", "Namespace") else api
    return scope.list("Event", fields=fields)


def tell(api: Api, pod: Object, path: str) -> str:
    """Call a control path of the test app in this pod, such as /unready."""
    probe = pod["spec"]["containers"][0].get("readinessProbe", {}).get("httpGet", {})
    scheme = "https" if probe.get("scheme") == "HTTPS" else "http"
    port = pod["spec"]["containers"][0]["ports"][0]["containerPort"]
    return api.proxy("Pod", f"{scheme}:{name_of(pod)}:{port}", path)
