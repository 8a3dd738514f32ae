"""Builders for the workloads that tests disrupt. Each returns plain JSON, free to be edited further."""

import copy
from collections.abc import Mapping, Sequence

from lab import images
from lab.api import Object
from steadypod.kube.kinds import API_VERSIONS
from steadypod.model.workloads import REVISION_KINDS

PORT = 8080
RECREATE: Object = {"type": "Recreate"}


def opted_in(**settings: object) -> dict[str, str]:
    """The annotations that opt in, with further settings: `opted_in(drain_seconds=3)`."""
    values = {"enabled": "true"} | settings
    return {f"steadypod.dev/{name.replace('_', '-')}": str(value) for name, value in values.items()}


OPT_IN = opted_in()


def container(name: str = "app", *args: str, image: str = images.APP, port: int = PORT) -> Object:
    """A container of the test app, or of another image that answers /readyz."""
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": "Never",
        "args": [*args] if port == PORT else [*args, f"--port={port}"],
        "ports": [{"containerPort": port}],
        # With no share of the CPU, a pod times out whenever others are starting beside it.
        "resources": {"requests": {"cpu": "10m"}},
        "readinessProbe": {
            "httpGet": {"path": "/readyz", "port": port, "scheme": "HTTPS" if "--tls" in args else "HTTP"},
            "periodSeconds": 1,
        },
    }


def seldom_probed(app: Object, start_seconds: int = 300) -> Object:
    """For crowds: probing a hundred pods every second would take a quarter of the lab's cores."""
    probe = app["readinessProbe"]
    return app | {
        "startupProbe": probe | {"failureThreshold": start_seconds},
        "readinessProbe": probe | {"periodSeconds": 10, "timeoutSeconds": 5},
    }


def deployment(
    name: str,
    *,
    replicas: int = 2,
    annotations: Mapping[str, str] | None = None,
    pod_annotations: Mapping[str, str] | None = None,
    args: Sequence[str] = (),
    image: str = images.APP,
    strategy: Object | None = None,
    nodes: Sequence[str] = (),
    prefer: str = "",
    spread: bool = False,
    scratch: str = "",
    pod_spec: Object | None = None,
) -> Object:
    """A Deployment whose pods have the label app=NAME.

    `nodes` confines the pods, `prefer` draws them to one node while it is usable, and `spread` keeps them
    apart where possible. `scratch` is the size limit of an emptyDir at /scratch. `pod_spec` overrides all.
    """
    app = container("app", *args, image=image)
    spec: Object = {"containers": [app]}
    if nodes or prefer:
        spec["affinity"] = {"nodeAffinity": _node_affinity(nodes, prefer)}
    if spread:
        spec["topologySpreadConstraints"] = [
            {
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": {"app": name}},
            }
        ]
    if scratch:
        spec["volumes"] = [{"name": "scratch", "emptyDir": {"sizeLimit": scratch}}]
        app["volumeMounts"] = [{"name": "scratch", "mountPath": "/scratch"}]
    return _object(
        "apps/v1",
        "Deployment",
        name,
        annotations,
        spec={
            "replicas": replicas,
            "strategy": dict(strategy or {}),
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}, "annotations": dict(pod_annotations or {})},
                "spec": spec | (pod_spec or {}),
            },
        },
    )


def as_kind(kind: str, manifest: Object) -> Object:
    """A Deployment from above as another kind of workload."""
    spec = {key: value for key, value in manifest["spec"].items() if key != "strategy"}
    if kind in ("ReplicationController", "DeploymentConfig"):
        spec["selector"] = spec["selector"]["matchLabels"]
    if kind == "DaemonSet":
        del spec["replicas"]
    return manifest | {"apiVersion": API_VERSIONS[kind], "kind": kind, "spec": spec}


def first_revision(workload: Object) -> Object:
    """The ReplicaSet or ReplicationController that the controller of this stored workload would make."""
    name, kind = workload["metadata"]["name"], REVISION_KINDS[workload["kind"]]
    own = {"rollouts-pod-template-hash": "one"} if kind == "ReplicaSet" else {"deployment": f"{name}-1"}
    template = copy.deepcopy(workload["spec"]["template"])
    labels = template["metadata"]["labels"] = template["metadata"]["labels"] | own
    spec = {
        "replicas": workload["spec"]["replicas"],
        "selector": {"matchLabels": labels},
        "template": template,
    }
    revision = owned_by(workload, as_kind(kind, _object("", "", f"{name}-1", spec=spec)))
    revision["metadata"]["labels"] = labels
    return revision


def pod(
    name: str = "",
    *,
    annotations: Mapping[str, str] | None = None,
    owner: Object | None = None,
    **spec: object,
) -> Object:
    """A pod that no controller made. With an `owner`, it has that workload's labels and names it."""
    manifest = _object("v1", "Pod", name, annotations, spec={"containers": [container()]} | spec)
    manifest["metadata"]["generateName"] = "pod-"
    return owned_by(owner, manifest) if owner else manifest


def owned_by(owner: Object, manifest: Object) -> Object:
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True} | identity
    labels = owner.get("spec", {}).get("template", {}).get("metadata", {}).get("labels", {})
    return manifest | {"metadata": manifest["metadata"] | {"ownerReferences": [reference], "labels": labels}}


def budget(name: str, **spec: object) -> Object:
    return _object(
        "policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": name}}} | spec
    )


def quota(pods: int) -> Object:
    return _object("v1", "ResourceQuota", "pods", spec={"hard": {"pods": pods}})


def single_writer_claim(name: str, volume: str) -> list[Object]:
    """A claim, and the volume that it is bound to. Every node can mount that, as with a network disk."""
    access = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    disk = {"capacity": {"storage": "1Mi"}, "hostPath": {"path": f"/tmp/{volume}"}}
    request = {"resources": {"requests": {"storage": "1Mi"}}, "volumeName": volume}
    return [
        _object("v1", "PersistentVolume", volume, spec=access | disk),
        _object("v1", "PersistentVolumeClaim", name, spec=access | request),
    ]


def custom_kind(kind: str) -> Object:
    """A definition that lets a cluster store DeploymentConfigs or Rollouts, though nothing acts on them."""
    group, version = API_VERSIONS[kind].split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    served = {"served": True, "storage": True, "schema": schema, "subresources": {"scale": scale}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [{"name": version} | served],
    }
    return _object(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{kind.lower()}s.{group}", spec=spec
    )


def service(name: str, target_port: int = PORT) -> Object:
    """A Service on port 80 for the Deployment of the same name."""
    ports = [{"port": 80, "targetPort": target_port}]
    return _object("v1", "Service", name, spec={"selector": {"app": name}, "ports": ports})


def router(name: str, backend: str, nodes: Sequence[str] = ()) -> list[Object]:
    """HAProxy and its Service, in front of the pods of the Service `backend`."""
    haproxy = {
        "name": "haproxy",
        "image": images.ROUTER,
        "imagePullPolicy": "Never",
        "args": [backend],
        "resources": {"requests": {"cpu": "30m"}},
        # Not a readiness probe: a router stays in service even when it has run out of backends.
        "startupProbe": {
            "httpGet": {"path": "/router-ready", "port": PORT},
            "periodSeconds": 1,
            "failureThreshold": 120,
        },
    }
    pod_spec = {"serviceAccountName": name, "containers": [haproxy]}
    rbac = "rbac.authorization.k8s.io"
    rule = {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": ["list"]}
    return [
        _object("v1", "ServiceAccount", name),
        _object(f"{rbac}/v1", "Role", name, rules=[rule]),
        _object(
            f"{rbac}/v1",
            "RoleBinding",
            name,
            roleRef={"apiGroup": rbac, "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name}],
        ),
        deployment(name, replicas=1, nodes=nodes, pod_spec=pod_spec),
        service(name),
    ]


def _object(
    api_version: str, kind: str, name: str, annotations: Mapping[str, str] | None = None, **fields: object
) -> Object:
    metadata = {"name": name, "annotations": dict(annotations or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _node_affinity(required: Sequence[str], preferred: str) -> Object:
    def among(nodes: Sequence[str]) -> Object:
        return {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [*nodes]}]}

    affinity: Object = {}
    if required:
        affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": [among(required)]}
    if preferred:
        preference = {"weight": 100, "preference": among([preferred])}
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [preference]
    return affinity


def lease(name: str, seconds: int = 40) -> Object:
    spec = {"leaseDurationSeconds": seconds, "renewTime": "2020-01-01T00:00:00.000000Z"}
    return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}, "spec": spec}
