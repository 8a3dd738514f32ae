"""Small objects as the webhook sees them: after the API server has filled in its defaults."""

import copy
import json

import jsonpatch

from steadypod import marks
from steadypod.kube.kinds import API_VERSIONS
from steadypod.model.context import Context
from steadypod.model.workloads import Workload
from steadypod.rules.admission import admit
from steadypod.settings.levels import pick, resolve

GRACE = "terminationGracePeriodSeconds"
NOT_READY, UNREACHABLE = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"
AWS_GATE = {"conditionType": "target-health.elbv2.k8s.aws/k8s-shop-web"}
RECREATE = {"type": "Recreate"}


def annotations(**settings):
    return {marks.PREFIX + name.replace("_", "-"): str(value) for name, value in settings.items()}


def level(**settings):
    return pick(annotations(**settings))


def sleep(seconds):
    return {"sleep": {"seconds": seconds}}


def command(*words):
    return {"exec": {"command": list(words)}}


def http(path="/healthz", port=8080, **fields):
    return {"httpGet": {"path": path, "port": port, "scheme": "HTTP"} | fields}


def tcp(port=8080):
    return {"tcpSocket": {"port": port}}


def probe(handler=None, *, period=10, threshold=3, timeout=1, grace=None):
    timing = {"timeoutSeconds": timeout, "periodSeconds": period, "failureThreshold": threshold}
    return (handler or http()) | timing | {"successThreshold": 1} | ({GRACE: grace} if grace else {})


def container(name="app", *, hook=None, ports=None, **fields):
    """`ports` maps names to numbers."""
    built = {"name": name, "image": "example.test/app"} | fields
    if hook:
        built["lifecycle"] = built.get("lifecycle", {}) | {"preStop": hook}
    if ports:
        built["ports"] = [{"name": n, "containerPort": p, "protocol": "TCP"} for n, p in ports.items()]
    return built


def sidecar(name="sidecar", **fields):
    return container(name, restartPolicy="Always", **fields)


def toleration(key, seconds=300):
    return {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}


def pod(*containers, grace=30, metadata=None, **spec):
    defaults = {
        "containers": list(containers) or [container()],
        "restartPolicy": "Always",
        GRACE: grace,
        "tolerations": [toleration(NOT_READY), toleration(UNREACHABLE)],
    }
    metadata = {"generateName": "web-"} | (metadata or {})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": defaults | spec}


def owner(kind, api_version=None):
    return {"apiVersion": api_version or API_VERSIONS[kind], "kind": kind, "name": "web", "controller": True}


def workload(kind="Deployment", *, owned_by=None, **spec):
    metadata = {"name": "web", "namespace": "shop", "uid": "web-uid"}
    if owned_by:
        metadata["ownerReferences"] = [owned_by]
    spec = {"replicas": 3} | spec
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": spec}


ROLLING = workload()


def context(of=ROLLING, **settings):
    """For a pod of this workload, which has opted in with these settings. With None, for a bare pod."""
    return Context(resolve(workload=level(**{"enabled": True} | settings)), of and Workload.of(of))


def patched(before, context, **options):
    return jsonpatch.apply_patch(before, json.loads(json.dumps(admit(before, context, **options).patch)))


def admitted(before, of=ROLLING, **settings):
    return patched(before, context(of, **settings))


def skips(before, rule, of=ROLLING, **settings):
    return [skip for skip in admit(before, context(of, **settings)).skips if skip.rule == rule]


def injected(before, extra, *, first=False):
    after = copy.deepcopy(before)
    containers = after["spec"]["containers"]
    containers.insert(0 if first else len(containers), copy.deepcopy(extra))
    return after


def with_spec(before, **fields):
    return before | {"spec": before["spec"] | fields}


def with_record(before, record):
    """`record` is the annotation's text, or a map from fields to their values before and after."""
    if not isinstance(record, str):
        changes = {field: {"from": old, "to": new} for field, (old, new) in record.items()}
        record = json.dumps({"v": 1, "changes": changes})
    others = before["metadata"].get("annotations", {})
    return before | {"metadata": before["metadata"] | {"annotations": others | {marks.APPLIED: record}}}


def record_of(pod):
    return pod["metadata"]["annotations"][marks.APPLIED]


def hooks_of(pod):
    return [each.get("lifecycle", {}).get("preStop") for each in pod["spec"]["containers"]]


def probes_of(pod, kind="readinessProbe"):
    return [each.get(kind) for each in pod["spec"]["containers"]]


def grace_of(pod):
    return pod["spec"][GRACE]
