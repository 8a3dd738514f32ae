"""The workloads. A new shape is one row of SHAPES."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lab import images, manifests
from lab.api import Object
from lab.manifests import PORT, RECREATE, container

NAME = "app"
"""Of every twin's workload, Service and budget. Each twin has a namespace to itself."""
VICTIM = "n2"
"""The node that is drained or cut. Every workload starts with a pod there."""
HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True)
class Shape:
    name: str
    replicas: int = 1
    kind: str = "Deployment"
    strategy: Object | None = None
    spec: Object = field(default_factory=dict)
    """Fields of the workload's spec."""
    pod: Object = field(default_factory=dict)
    """Fields of the pod's spec."""
    app: Object = field(default_factory=dict)
    """Fields of the app's container."""
    before_app: Sequence[Object] = ()
    pod_annotations: Mapping[str, str] = field(default_factory=dict)
    service: Object | None = field(default_factory=dict)
    """Fields of the Service's spec; None for a worker that serves nobody."""
    selected_by: Sequence[str] = ()
    """Labels of its pod on the victim, by which the Service selects in place of the workload's."""
    budget: Object | None = None
    quota: int | None = None
    """The most pods that its namespace may have."""
    host_port: bool = False
    claim: bool = False
    job: bool = False
    """Whether a Job's pod shares its labels."""
    start_seconds: int = 0
    broken: bool = False
    """Whether its pods never get ready until a rollout corrects them."""
    opt_in: Literal["workload", "label", "namespace", "later"] = "workload"
    """"later" annotates the workload once its pods run, so they lack the sleep."""
    settings: Mapping[str, object] = field(default_factory=dict)
    singleton: bool = False
    """It avoids two copies, so steadypod may cost it nothing: no overlap, no delay and no pod."""
    hopeful: bool = False
    """Whether a node drain may wait for an autoscaler to bring a node that it fits."""
    stays: bool = False
    """It cannot move or has asked not to, so a node's failure may cost it no pod that stock keeps."""


def _pace(surge: int, unavailable: int) -> Object:
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def _hook(**handler: object) -> Object:
    return {"lifecycle": {"preStop": handler}}


def _unprobed(name: str, port: int, port_name: str, *args: str) -> Object:
    ports = [{"name": port_name, "containerPort": port}]
    return container(name, *args, port=port) | {"ports": ports, "readinessProbe": None}


_OURS = {"labelSelector": {"matchLabels": {"app": NAME}}, "topologyKey": HOSTNAME}
_APART = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_OURS]}}}
_EVEN = {
    "topologySpreadConstraints": [
        _OURS | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
    ]
}
_SIDECAR = {"initContainers": [_unprobed("sidecar", 9000, "mesh") | {"restartPolicy": "Always"}]}
_SLEEP_THEN_QUIT = {"image": images.NGINX, "args": []} | _hook(
    exec={"command": ["/bin/sh", "-c", "sleep 12 && kill -TERM 1"]}
)
_PARALLEL = {"podManagementPolicy": "Parallel"}
ONLY_LABEL = "lab.test/only"
"""A label that the victim alone has."""

SHAPES = [
    # First, since a node drain waits longest for it.
    Shape("pinned-by-label", pod={"nodeSelector": {ONLY_LABEL: "true"}}, stays=True, hopeful=True),
    Shape("lone"),
    Shape("many", 3),
    Shape("lone-by-namespace", opt_in="namespace"),
    Shape("worker-by-namespace", opt_in="namespace", service=None, singleton=True),
    Shape("lone-no-surge", strategy=_pace(0, 1), singleton=True),
    Shape("recreate", strategy=RECREATE, singleton=True),
    Shape("single-writer-claim", claim=True, singleton=True),
    Shape("lone-statefulset", kind="StatefulSet", singleton=True),
    Shape(
        "service-of-one-member",
        3,
        "StatefulSet",
        spec=_PARALLEL,
        selected_by=["statefulset.kubernetes.io/pod-name"],
        stays=True,
    ),
    Shape("daemonset-local", 3, "DaemonSet", service={"internalTrafficPolicy": "Local"}, stays=True),
    Shape("replication-controller", 2, "ReplicationController"),
    Shape("budget-min-1", budget={"minAvailable": 1}),
    Shape("budget-max-1", 3, budget={"maxUnavailable": 1}),
    Shape("budget-percent", 2, budget={"minAvailable": "60%"}),
    Shape("budget-selects-a-job", budget={"maxUnavailable": 1}, job=True),
    Shape(
        "do-not-disrupt",
        budget={"maxUnavailable": 0},
        pod_annotations={"karpenter.sh/do-not-disrupt": "true"},
        stays=True,
    ),
    Shape("full-quota", strategy=_pace(1, 1), quota=1, stays=True),
    Shape("never-ready", broken=True),
    Shape("never-ready-quota", broken=True, quota=2),
    Shape("anti-affinity", 3, strategy=_pace(1, 1), pod=_APART),
    Shape("hard-spread", 3, pod=_EVEN),
    Shape("pinned", pod={"nodeSelector": {HOSTNAME: VICTIM}}, stays=True),
    Shape("tolerates-everything", pod={"tolerations": [{"operator": "Exists"}]}, stays=True),
    Shape("host-port", host_port=True),
    Shape("native-sidecar", pod=_SIDECAR),
    Shape(
        "exporter-first",
        before_app=[_unprobed("exporter", 9113, "metrics", "--host=127.0.0.1")],
        app={"readinessProbe": None},
        settings={"readiness_path": "/readyz", "unready_seconds": 3},
    ),
    Shape("hook-quits", app=_hook(httpGet={"path": "/crash?code=0", "port": PORT})),
    Shape("hook-sleeps-then-quits", app=_SLEEP_THEN_QUIT),
    Shape("slow-starter", start_seconds=15),
    Shape("min-ready-seconds", spec={"minReadySeconds": 12}),
    Shape("service-of-one-revision", selected_by=["app", "pod-template-hash"]),
    Shape("socket-host-path", pod={"volumes": [{"name": "apm", "hostPath": {"path": "/run/apm.socket"}}]}),
    Shape("argo-rollout", 2, "Rollout", budget={"maxUnavailable": 1}),
    Shape("deployment-config", kind="DeploymentConfig", budget={"minAvailable": 1}),
    Shape("lone-by-label", opt_in="label"),
    Shape("older-lone", opt_in="later"),
    Shape("older-budget-max-1", 3, budget={"maxUnavailable": 1}, opt_in="later"),
    Shape("older-statefulset", 2, "StatefulSet", opt_in="later"),
]


def template(shape: Shape, namespace: str, host_port: int, revision: str, *, broken: bool) -> Object:
    """The pod template. `revision` goes into an annotation, by which a rollout is seen to end."""
    app = container(NAME, f"--name={namespace}", f"--start-delay={10**6 if broken else shape.start_seconds}")
    if shape.service is None:
        app |= {"ports": None, "readinessProbe": None}
    if shape.host_port:
        app["ports"][0]["hostPort"] = host_port
    app |= shape.app
    if app["readinessProbe"]:
        app = manifests.seldom_probed(app, 10**6) if broken else manifests.seldom_probed(app)
    spec: Object = {"containers": [*shape.before_app, app], "automountServiceAccountToken": False}
    if shape.claim:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": NAME}}]
    model = manifests.deployment(
        NAME,
        pod_annotations={**shape.pod_annotations, REVISION: revision},
        prefer=VICTIM if shape.replicas < 3 else "",
        spread=shape.replicas >= 3,
        pod_spec=spec | shape.pod,
    )
    return dict(model["spec"]["template"])


REVISION = "lab.test/revision"
