"""The twins in the cluster: two namespaces for each shape, and one for the bystander."""

import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

from lab import images, installed, manifests, workloads
from lab.api import Api, Object
from lab.cluster import Cluster
from lab.twins import shapes
from lab.twins.shapes import NAME, ONLY_LABEL, REVISION, VICTIM, Shape
from lab.wait import wait_for
from lab.workloads import is_ready, is_terminating, name_of

LABEL = "lab.test/twin"
CLIENT_NODE = "n1"
FIRST = "first"
BYSTANDER = Shape("bystander", pod={"nodeSelector": {shapes.HOSTNAME: CLIENT_NODE}})
_FIRST_HOST_PORT = 20000
_STAGGER_SECONDS = 0.15


@dataclass(eq=False)
class Twin:
    shape: Shape
    opted_in: bool
    api: Api
    number: int
    replicas: int = 0
    revision: str = ""
    """What its pods should come to be."""
    pods: list[Object] = field(default_factory=list)
    """As last observed."""

    @property
    def live_pods(self) -> list[Object]:
        return [
            pod
            for pod in self.pods
            if not is_terminating(pod) and pod["status"]["phase"] in ("Pending", "Running")
        ]

    @property
    def is_complete(self) -> bool:
        """Whether it has just the pods that it asks for, all current, and as ready as they can be."""
        hopeless = self.shape.broken and self.revision == FIRST
        return len(self.live_pods) == self.replicas and all(
            pod["metadata"]["annotations"][REVISION] == self.revision
            and (is_ready(pod) or (hopeless and pod["status"]["phase"] == "Running"))
            for pod in self.live_pods
        )

    @property
    def is_at_rest(self) -> bool:
        marked = any(installed.HANDOVER in pod["metadata"]["labels"] for pod in self.pods)
        return not marked and not any(map(is_terminating, self.pods))

    @property
    def on_victim(self) -> list[Object]:
        return [pod for pod in self.live_pods if pod["spec"].get("nodeName") == VICTIM]

    @property
    def first_pod(self) -> Object:
        return (self.on_victim or self.live_pods)[0]

    def roll(self, revision: str, *, broken: bool = False) -> None:
        self.revision = revision
        change = {"op": "replace", "path": "/spec/template", "value": self._template(broken=broken)}
        self.api.patch(self.shape.kind, NAME, [change])

    def scale(self, replicas: int) -> None:
        self.replicas = replicas
        self.api.patch(self.shape.kind, NAME, {"spec": {"replicas": replicas}})

    def is_in_place(self, *, on_victim: bool) -> bool:
        """Whether it can go into the next disruption as it stands."""
        shape = self.shape
        as_asked = self.replicas == shape.replicas and (self.revision == FIRST or not shape.broken)
        if shape.opt_in == "later" and any(map(installed.is_protected, self.pods)):
            return False
        wanted_there = shape.replicas if shape.replicas < 3 else 1
        is_there = len(self.on_victim) == wanted_there or not on_victim
        return as_asked and self.is_complete and self.is_at_rest and is_there

    def remove(self) -> None:
        self.api.delete(self.shape.kind, NAME)

    def deploy(self) -> None:
        shape = self.shape
        self.replicas, self.revision = shape.replicas, FIRST
        annotations = self._opt_in() if shape.opt_in == "workload" else {}
        model = manifests.deployment(
            NAME, replicas=shape.replicas, annotations=annotations, strategy=shape.strategy
        )
        model["metadata"]["labels"] = self._opt_in() if shape.opt_in == "label" else {}
        model["spec"] |= {"template": self._template(broken=shape.broken)} | shape.spec
        workloads.create_as(self.api, shape.kind, model)

    def furnish(self) -> None:
        """Create its namespace, and all in it that outlasts the workload."""
        shape, api = self.shape, self.api
        annotations = self._opt_in() if shape.opt_in == "namespace" else {}
        metadata = {"name": api.namespace, "labels": {LABEL: "true"}, "annotations": annotations}
        api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        wait_for(lambda: api.get("ServiceAccount", "default"), interval=0.02)
        if shape.service is not None:
            service = manifests.service(NAME)
            api.create(service | {"spec": service["spec"] | shape.service})
        if shape.budget:
            api.create(manifests.budget(NAME, **shape.budget))
        if shape.quota:
            api.create(manifests.quota(shape.quota))
        if shape.claim:
            api.apply(*manifests.single_writer_claim(NAME, api.namespace))
        if shape.job:
            task = {"name": "task", "image": images.PAUSE, "imagePullPolicy": "Never"}
            spec = {"containers": [task], "restartPolicy": "Never", "terminationGracePeriodSeconds": 0}
            job: Object = {"metadata": {"labels": {"app": NAME}}, "spec": spec | {"nodeName": CLIENT_NODE}}
            # Not ready, so that the Service sends it nothing.
            job["spec"]["readinessGates"] = [{"conditionType": "lab.test/never"}]
            identity = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "nightly"}}
            api.create(identity | {"spec": {"template": job}})

    def complete(self) -> None:
        """Do what has to wait until its pods run."""
        if self.shape.opt_in == "later":
            self.api.patch(self.shape.kind, NAME, {"metadata": {"annotations": self._opt_in()}})
        if keys := self.shape.selected_by:
            selector = {key: self.first_pod["metadata"]["labels"][key] for key in keys}
            self.api.patch("Service", NAME, [{"op": "replace", "path": "/spec/selector", "value": selector}])

    def _opt_in(self) -> dict[str, str]:
        return manifests.opted_in(**self.shape.settings) if self.opted_in else {}

    def _template(self, *, broken: bool) -> Object:
        namespace = self.api.namespace
        port = _FIRST_HOST_PORT + self.number
        template = shapes.template(self.shape, namespace, port, self.revision, broken=broken)
        template["metadata"]["labels"][LABEL] = namespace
        return template


@dataclass(frozen=True)
class Stage:
    cluster: Cluster
    pairs: list[tuple[Twin, Twin]]
    """Stock first."""
    bystander: Twin

    @property
    def twins(self) -> list[Twin]:
        return [self.bystander, *(twin for pair in self.pairs for twin in pair)]

    def look(self) -> None:
        by_namespace: dict[str, list[Object]] = {twin.api.namespace: [] for twin in self.twins}
        for pod in self.cluster.api.within("").list("Pod", labels=LABEL):
            by_namespace.get(pod["metadata"]["namespace"], []).append(pod)
        for twin in self.twins:
            twin.pods = by_namespace[twin.api.namespace]

    def among(self, names: Container[str]) -> Stage:
        return replace(self, pairs=[pair for pair in self.pairs if pair[0].shape.name in names])

    def reset(self, *, on_victim: bool) -> None:
        """Start afresh each pair that the last disruption left out of place."""
        self.cluster.recover()
        self._keep_the_leader_off_the_victim()
        for _ in range(4):  # A soft spread is now and then uneven.
            self.look()
            groups = [group for group in ((self.bystander,), *self.pairs) if not _in_place(group, on_victim)]
            if not groups:
                break
            self._redeploy([twin for group in groups for twin in group])
        for twin in self.twins[1:]:
            assert twin.on_victim or not on_victim, f"{twin.api.namespace} has no pod on {VICTIM}"
            twin.complete()

    def _redeploy(self, twins: list[Twin]) -> None:
        def gone() -> bool:
            self.look()
            for twin in twins:
                for pod in twin.pods:
                    twin.api.delete("Pod", name_of(pod), grace_seconds=1)
            return not any(twin.pods for twin in twins)

        def running() -> bool:
            self.look()
            waiting = [twin.api.namespace for twin in twins if not all(_has_started(twin))]
            assert not waiting, f"{waiting} have not started"
            return True

        for twin in twins:
            twin.remove()
        wait_for(gone, 120, "the old twins to go", interval=1)
        for twin in sorted(twins, key=lambda each: -each.shape.start_seconds):
            twin.deploy()
            time.sleep(_STAGGER_SECONDS * twin.replicas)
        wait_for(running, 180, "the twins", interval=1)

    def _keep_the_leader_off_the_victim(self) -> None:
        def is_off() -> bool:
            installed.wait_until_on_guard(self.cluster.api, probing=False)
            leader = installed.leader(self.cluster.api)
            if leader["spec"]["nodeName"] == VICTIM:
                self.cluster.api.within(leader["metadata"]["namespace"]).delete("Pod", name_of(leader))
            return bool(leader["spec"]["nodeName"] != VICTIM)

        wait_for(is_off, 240, interval=3)
        installed.wait_until_on_guard(self.cluster.api)


@contextmanager
def staged(cluster: Cluster, chosen: Sequence[Shape]) -> Iterator[Stage]:
    api, run = cluster.api, f"{int(time.time()) % 1000:03}"

    def twin(shape: Shape, number: int) -> Twin:
        opted_in = number % 2 == 1
        return Twin(shape, opted_in, api.within(f"t{run}-{shape.name}-{'on' if opted_in else 'off'}"), number)

    pairs = [(twin(shape, 2 * index), twin(shape, 2 * index + 1)) for index, shape in enumerate(chosen)]
    stage = Stage(cluster, pairs, twin(BYSTANDER, 2 * len(chosen)))
    api.patch("Node", VICTIM, {"metadata": {"labels": {ONLY_LABEL: "true"}}})
    workloads.define_custom_kinds(api)
    try:
        for each in stage.twins:
            each.furnish()
        yield stage
    finally:
        cluster.recover()
        api.patch("Node", VICTIM, {"metadata": {"labels": {ONLY_LABEL: None}}})
        for each in stage.twins:
            each.remove()
            api.delete("Namespace", each.api.namespace)
            api.delete("PersistentVolume", each.api.namespace)


def _in_place(group: Sequence[Twin], on_victim: bool) -> bool:
    if group[0].shape is BYSTANDER:
        return bool(group[0].replicas) and group[0].is_complete
    return all(twin.is_in_place(on_victim=on_victim) for twin in group)


def _has_started(twin: Twin) -> Iterator[bool]:
    """A twin that steadypod keeps from getting ready is left for the judge."""
    yield len(twin.live_pods) == twin.replicas
    for pod in twin.live_pods:
        yield is_ready(pod) or _has_run_for(pod, 0 if twin.shape.broken else twin.shape.start_seconds + 15)


def _has_run_for(pod: Object, seconds: float) -> bool:
    states = [
        each["state"].get("running") for each in pod["status"].get("containerStatuses", [{"state": {}}])
    ]
    return all(each and _parse(each["startedAt"]) + seconds < time.time() for each in states)


def _parse(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
