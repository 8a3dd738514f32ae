"""Observing the steadypod that is installed in a cluster, and what it leaves on other objects."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab import lifecycle, manifests, metrics, workloads
from lab.api import Api, Object
from lab.cluster import NODES, Cluster
from lab.lifecycle import NAMESPACE
from lab.wait import wait_for
from lab.workloads import is_ready, is_terminating, name_of, wait_for_rollout

PARTS = ("operator", "webhook")
REGISTRATIONS = (
    ("MutatingWebhookConfiguration", "00-steadypod"),
    ("ValidatingWebhookConfiguration", "steadypod"),
    ("MutatingWebhookConfiguration", "zzzz-steadypod"),
)
HANDOVER = "steadypod.dev/handover"
SILENT = "status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent"


def own_pods(api: Api, part: str) -> list[Object]:
    pods = api.within(NAMESPACE).list("Pod", labels=f"app.kubernetes.io/component={part}")
    return [pod for pod in pods if not is_terminating(pod)]


def holder(api: Api) -> str:
    """The identity in the operator's Lease."""
    return str(api.within(NAMESPACE).get("Lease", "steadypod-operator")["spec"]["holderIdentity"])


def leader(api: Api) -> Object:
    return api.within(NAMESPACE).get("Pod", holder(api).partition("_")[0])


def metric(api: Api, pod: Object, name: str, **labels: str) -> float:
    text = api.within(NAMESPACE).proxy("Pod", f"{name_of(pod)}:8080", "/metrics")
    return metrics.total(text, name, **labels)


def wait_until_on_guard(api: Api, *, probing: bool = True, but: int = 0) -> None:
    """Wait until every replica is ready, one operator leads, and each has heard the other and every node."""

    def on_guard() -> bool:
        for part in PARTS:
            assert [is_ready(pod) for pod in own_pods(api, part)] == [True, True], f"{part} is not ready"
            assert len({pod["spec"]["nodeName"] for pod in own_pods(api, part)}) == 2, (
                f"{part} is on one node"
            )
        operators = own_pods(api, "operator")
        for pod in operators:
            assert metric(api, pod, "steadypod_witnesses"), "a replica has not heard the other"
            connected = metric(api, pod, "steadypod_nodes", state="connected")
            assert connected >= len(NODES) - but or not probing, "a kubelet has not answered"
        return sum(metric(api, pod, "steadypod_leader") for pod in operators) == 1

    wait_for(on_guard, 180, "steadypod", interval=0.3)


def restart(api: Api) -> None:
    """Replace steadypod's pods as an upgrade would."""
    home = api.within(NAMESPACE)
    for step in (workloads.restart, wait_for_rollout):
        for part in PARTS:
            step(home, f"steadypod-{part}")


@contextmanager
def stopped(api: Api, part: str) -> Iterator[None]:
    home, name = api.within(NAMESPACE), f"steadypod-{part}"
    # Through the scale subresource and back, so that Helm still owns the field's value afterwards.
    home.patch("Deployment", name, {"spec": {"replicas": 0}}, "scale")
    try:
        wait_for(lambda: not home.list("Pod", labels=f"app.kubernetes.io/component={part}"))
        yield
    finally:
        home.patch("Deployment", name, {"spec": {"replicas": 2}}, "scale")
        wait_for_rollout(home, name)


@contextmanager
def with_agent(cluster: Cluster) -> Iterator[None]:
    lifecycle.install(cluster, lifecycle.WITH_AGENT)
    try:
        yield
    finally:
        cluster.recover()
        lifecycle.install(cluster)


def is_protected(pod: Object) -> bool:
    return all("sleep" in each.get("lifecycle", {}).get("preStop", {}) for each in pod["spec"]["containers"])


def protects(api: Api) -> bool:
    """Whether a pod that opts in would be protected now."""
    return is_protected(api.create(manifests.pod(annotations=manifests.OPT_IN), dry_run=True))


def toleration_seconds(pod: Object) -> set[int | None]:
    tolerations = pod["spec"]["tolerations"]
    return {each.get("tolerationSeconds") for each in tolerations if each.get("effect") == "NoExecute"}


def marked_pods(api: Api) -> list[str]:
    return [name_of(pod) for pod in api.list("Pod", labels=HANDOVER)]


def tainted_nodes(api: Api) -> list[str]:
    nodes = api.list("Node")
    return [name_of(n) for n in nodes if any(each["key"] == SILENT for each in n["spec"].get("taints", []))]
