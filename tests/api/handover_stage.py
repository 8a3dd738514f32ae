"""The stage for the handover's stateful test. The controllers are real; it plays scheduler and kubelets."""

import time
from contextlib import suppress

from lab import manifests, workloads
from lab.api import ApiError
from lab.installed import SILENT
from lab.wait import wait_for
from lab.workloads import is_terminating, name_of
from steadypod.kube.objects import format_time

MARK = "steadypod.dev/handover"
FOREIGN_TAINT = {"key": "example.com/theirs", "effect": "PreferNoSchedule"}
RESTARTED = "kubectl.kubernetes.io/restartedAt"
FOREIGN_LABEL = "example.com/theirs"
# Well inside the time after which the node lifecycle controller would mark the nodes.
_HEARTBEAT_SECONDS = 10


def is_serving(pod):
    return workloads.is_ready(pod) and not is_terminating(pod)


def node_of(pod):
    return pod["spec"].get("nodeName")


def controller_of(obj):
    return next((each for each in obj["metadata"].get("ownerReferences", []) if each.get("controller")), {})


def is_released(pod):
    return controller_of(pod).get("kind") == "Deployment" and not is_terminating(pod)


def taint_keys(node):
    return {each["key"] for each in node["spec"].get("taints", [])}


class Stage:
    """Three nodes, and the Deployment `web` of one namespace."""

    def __init__(self, api, beside=None):
        """`beside` is the stage whose nodes this one shares."""
        self.api = api
        self.name = beside.name if beside else api.namespace
        self.nodes = [f"{self.name}-{index}" for index in range(3)]
        self.silent = beside.silent if beside else set()
        self.broken = False
        """Whether the pods of the first revision never get ready."""
        self.quota = None
        self._beaten_at = 0
        self._seniority = {}

    def __enter__(self):
        for name in self.nodes:
            metadata = {"name": name, "labels": {"stage": self.api.namespace}}
            spec = {"taints": [FOREIGN_TAINT]}
            self.api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec})
        self._heartbeat()
        return self

    def __exit__(self, *_):
        for name in self.nodes:
            for pod in self.api.within("").list("Pod", fields=f"spec.nodeName={name}"):
                self.api.within(pod["metadata"]["namespace"]).delete("Pod", name_of(pod), grace_seconds=0)
            self.api.delete("Node", name)

    def node_objects(self):
        return self.api.list("Node", labels=f"stage={self.name}")

    def cordon(self, node, cordoned=True):
        self.api.patch("Node", node, {"spec": {"unschedulable": cordoned}})

    def pods(self):
        """Oldest first, so that a seed picks the same pods whatever their generated names."""
        pods = workloads.pods(self.api, "web")
        for pod in pods:
            self._seniority.setdefault(name_of(pod), len(self._seniority))
        return sorted(pods, key=lambda pod: self._seniority[name_of(pod)])

    def add_bystander(self, api, name, **options):
        """A Deployment with one ready pod on the first node."""
        app = manifests.container() | {"resources": {"requests": {"cpu": "1m"}}}
        spec = {"nodeName": self.nodes[0], "containers": [app]}
        api.create(manifests.deployment(name, replicas=1, pod_spec=spec, **options))
        (pod,) = wait_for(lambda: workloads.pods(api, name))
        return _make_ready(api, pod)

    def deploy(self, deployment):
        # Gives the pods an owner of someone else's, which goes when the Deployment does.
        metadata = {"generateName": "theirs-", "ownerReferences": [_reference(self.api.create(deployment))]}
        theirs = self.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        self.foreign_owner = _reference(theirs)

    def limit(self, pods):
        self.quota = pods
        if pods is None:
            self.api.delete("ResourceQuota", "pods")
            return
        # The bystanders ask for CPU, and so are outside this scope.
        quota = manifests.quota(pods)
        self.api.apply(quota | {"spec": quota["spec"] | {"scopes": ["BestEffort"]}})
        wait_for(
            lambda: self.api.get("ResourceQuota", "pods")["status"]["hard"]["pods"] == str(pods),
            interval=0.02,
        )

    def run_nodes(self, placement=(0,)):
        """Bind, start and stop pods, once. A silent node does nothing, though pods may be bound to it."""
        open_nodes = [
            name_of(node)
            for node in self.node_objects()
            if not node["spec"].get("unschedulable") and SILENT not in taint_keys(node)
        ]
        for index, pod in enumerate(self.pods()):
            node = node_of(pod)
            with suppress(_PodWentError):
                if not node and open_nodes:
                    node = open_nodes[placement[index % len(placement)] % len(open_nodes)]
                    self._bind(pod, node)
                if not node or node in self.silent:
                    continue
                if is_terminating(pod):
                    self.api.delete("Pod", name_of(pod), grace_seconds=0)
                elif not is_serving(pod) and not (
                    self.broken and RESTARTED not in pod["metadata"].get("annotations", {})
                ):
                    _unless_gone(_make_ready, self.api, pod)
        self.await_controllers()

    def await_controllers(self):
        self._heartbeat()
        wait_for(self._controllers_rest, interval=0.02, what="the controllers to rest")

    def _controllers_rest(self):
        # In this order, a status that agrees with what is read after it leaves its controller nothing to do.
        deployment = self.api.find("Deployment", "web")
        replica_sets, pods = self.api.list("ReplicaSet", labels="app=web"), self.pods()
        live = [pod for pod in pods if not is_terminating(pod)]
        if deployment is None:
            assert not live, "pods outlive their Deployment"
            return not replica_sets
        for each in (deployment, *replica_sets):
            assert each["status"].get("observedGeneration") == each["metadata"]["generation"]
        for each in replica_sets:
            own = [pod for pod in live if controller_of(pod).get("name") == name_of(each)]
            is_short = len(own) < each["spec"]["replicas"]
            if is_short and self.quota is not None and len(pods) < self.quota:
                # It would try again by itself, after a delay that virtual time does not shorten.
                self.api.patch(
                    "ReplicaSet", name_of(each), {"metadata": {"annotations": {"try": str(time.time())}}}
                )
                return False
            assert len(own) == each["status"]["replicas"]
            assert len(own) == each["spec"]["replicas"] or (is_short and self.quota is not None)
            assert sum(map(is_serving, own)) == each["status"].get("availableReplicas", 0)
        for count in ("replicas", "availableReplicas"):
            assert deployment["status"].get(count, 0) == sum(
                each["status"].get(count, 0) for each in replica_sets
            )
        return replica_sets

    def _bind(self, pod, node):
        theirs = [
            {"op": "add", "path": "/metadata/ownerReferences/-", "value": self.foreign_owner},
            {"op": "add", "path": f"/metadata/labels/{FOREIGN_LABEL.replace('/', '~1')}", "value": "x"},
        ]
        _unless_gone(self.api.patch, "Pod", name_of(pod), theirs)
        binding = {"metadata": {"name": name_of(pod)}, "target": {"name": node}}
        _unless_gone(self.api.request, "POST", self.api.path("Pod", name_of(pod), "binding"), json=binding)

    def _heartbeat(self):
        if time.time() > self._beaten_at + _HEARTBEAT_SECONDS:
            self._beaten_at = time.time()
            ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": format_time(self._beaten_at)}
            for name in self.nodes:
                self.api.patch("Node", name, {"status": {"conditions": [ready]}}, "status")


class _PodWentError(Exception):
    """A controller deleted the pod in answer to an earlier one getting ready."""


def _unless_gone(call, *args, **options):
    try:
        call(*args, **options)
    except ApiError as error:
        if error.status in (404, 409):
            raise _PodWentError from error
        raise


def _make_ready(api, pod):
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": format_time(time.time() - 1)}
    conditions = [ready, ready | {"type": "ContainersReady"}]
    return api.patch(
        "Pod", name_of(pod), {"status": {"phase": "Running", "conditions": conditions}}, "status"
    )


def _reference(obj):
    return {key: obj[key] for key in ("apiVersion", "kind")} | {
        key: obj["metadata"][key] for key in ("name", "uid")
    }
