"""Manifests around the Deployment `web`."""

from lab import manifests

ON = {"steadypod.dev/enabled": "true"}
SERVICE = manifests.service("web")
GRACE = "terminationGracePeriodSeconds"
DISK = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def web(annotations=ON, *, app=None, sidecar=None, kind="Deployment", **options):
    workload = manifests.deployment("web", annotations=annotations, **options) | {"kind": kind}
    containers = workload["spec"]["template"]["spec"]["containers"]
    containers[0] |= app or {}
    containers += [sidecar] if sidecar else []
    return workload


def sleeps(seconds):
    return {"lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", f"sleep {seconds}"]}}}}


def probe(path="/readyz", **timing):
    return {"httpGet": {"path": path, "port": 8080}, **timing}


def budget(name="web", **spec):
    spec["selector"] = {"matchLabels": {"app": "web"}}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": spec,
    }


def ingress(kind):
    spec = {"ingressClassName": kind, "defaultBackend": {"service": {"name": "web"}}}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "web"},
        "spec": spec,
    }


def service(annotations=None, **spec):
    return SERVICE | {"metadata": {"name": "web", "annotations": annotations}, "spec": SERVICE["spec"] | spec}


def other(version, kind, name="web", **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def claim(mode):
    return other("v1", "PersistentVolumeClaim", "data", accessModes=[mode])
