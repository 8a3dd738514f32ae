"""Small objects for the operator's rules. By default, pod `a` of Deployment `web` serves on node n1."""

import json

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import format_time, name_of
from steadypod.model.context import Context
from steadypod.model.decisions import Patch
from steadypod.model.nodes import Node
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import Workload
from steadypod.rules.reconcile import reconcile
from steadypod.settings.levels import pick, resolve

NOW = 1_800_000_000.0
MARK = "steadypod.dev/handover"
HASH = "pod-template-hash"
RECREATE = {"type": "Recreate"}

CORDONED = {"draining": True}
NOT_READY = {"ready": False}
SILENT = {"silent": True, "replace_from": 0}
FAILED = {"ready": False, "shunned": True, "failed_at": NOW - 10}


def ago(seconds):
    return format_time(NOW - seconds)


def merged(obj, changes):
    """A JSON merge patch."""
    if not isinstance(changes, dict):
        return changes
    result = dict(obj) if isinstance(obj, dict) else {}
    for key, value in changes.items():
        result[key] = merged(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


def settings(**values):
    return {f"steadypod.dev/{name.replace('_', '-')}": str(value) for name, value in values.items()}


def max_surge(amount):
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": amount}}


def thing(kind, name, **spec):
    metadata = {"name": name, "namespace": "shop", "uid": f"{name}-uid", "resourceVersion": "1"}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def owner(kind, name, **more):
    return {
        "apiVersion": API_VERSIONS.get(kind, "apps/v1"),
        "kind": kind,
        "name": name,
        "uid": f"{name}-uid",
        "controller": True,
    } | more


def workload(replicas=1, *, kind="Deployment", strategy=None, spec=None, status=None, **options):
    """Opted in, with no drain so that pods lack nothing. Other keywords are settings."""
    obj = thing(kind, "web", replicas=replicas, selector={"matchLabels": {"app": "web"}}, strategy=strategy)
    annotations = settings(**{"enabled": True, "drain_seconds": 0} | options)
    return merged(obj, {"metadata": {"annotations": annotations}, "spec": spec or {}, "status": status or {}})


def revision(hash_="v1", replicas=1, *, kind="ReplicaSet", **spec):
    selector = {"matchLabels": {"app": "web", HASH: hash_}}
    template = {"metadata": {"labels": selector["matchLabels"]}}
    metadata = {"labels": {HASH: hash_}, "ownerReferences": [owner("Deployment", "web")]}
    obj = thing(
        kind, f"web-{hash_}", **{"replicas": replicas, "selector": selector, "template": template} | spec
    )
    return merged(obj, {"metadata": metadata})


def pod(name="a", node="n1", *, ready=True, since=3600, hash_="v1", spec=None, status=None, **metadata):
    """`since` is the age in seconds of its readiness. Other keywords are metadata."""
    condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": ago(since)}
    base = thing("Pod", name, nodeName=node, containers=[{"name": "app"}]) | {
        "status": {"phase": "Running", "conditions": [condition]}
    }
    base["metadata"] |= {
        "creationTimestamp": ago(since),
        "generateName": f"web-{hash_}-",
        "labels": {"app": "web", HASH: hash_},
        "ownerReferences": [owner("ReplicaSet", f"web-{hash_}", blockOwnerDeletion=True)],
    }
    return merged(base, {"metadata": metadata, "spec": spec or {}, "status": status or {}})


def marked_not_ready(name="a", *, since=5, reason="NodeSilent", containers="True", **more):
    """Not by its kubelet, but on its node's behalf."""
    ready = {"type": "Ready", "status": "False", "reason": reason, "lastTransitionTime": ago(since)}
    return pod(
        name, status={"conditions": [ready, {"type": "ContainersReady", "status": containers}]}, **more
    )


def dead(name="a", *, phase="Failed", since=60, status=None, **more):
    return pod(name, ready=False, since=since, status={"phase": phase} | (status or {}), **more)


def crashing(name="a", node="n1", *, restarts=3):
    container = {
        "name": "app",
        "restartCount": restarts,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
    }
    return pod(name, node, ready=False, status={"containerStatuses": [container]})


def terminating(obj, *, overdue=60, grace=30):
    deletion = {"deletionTimestamp": ago(overdue), "deletionGracePeriodSeconds": grace}
    return merged(obj, {"metadata": deletion})


def owned_by(obj, kind, name="web"):
    return merged(obj, {"metadata": {"ownerReferences": [owner(kind, name)]}})


def marked(obj, stage, *, cause="eviction", age=5, timeout=90, draining=True, unlabelled=False, **more):
    """The pod as it is stored `age` seconds into an attempt. Version 0.1.0 left it `unlabelled`."""
    record = {
        "v": 1,
        "pod": obj["metadata"]["uid"],
        "deployment": "web",
        "hash": obj["metadata"]["labels"][HASH],
        "cause": cause,
        "stage": stage,
        "since": NOW - age,
        "deadline": NOW - age + timeout,
        "draining": draining,
    } | more
    labels = {MARK: None if stage in ("undone", "spent") else stage}
    if stage == "released":
        obj, labels = (
            owned_by(obj, record.get("kind", "Deployment")),
            labels | ({HASH: None} if unlabelled else {}),
        )
    return merged(obj, {"metadata": {"labels": labels, "annotations": {MARK: json.dumps(record)}}})


def released(obj=None, **record):
    return marked(obj or pod(), "released", **record)


def without_record(obj):
    return merged(obj, {"metadata": {"annotations": {MARK: None}}})


def budget(name="pdb", *, room=1, labels=None, **spec):
    obj = thing("PodDisruptionBudget", name, selector={"matchLabels": labels or {"app": "web"}}, **spec)
    return obj | {"status": {"disruptionsAllowed": room}}


def service(name="web", labels=None, **spec):
    return thing("Service", name, selector=labels or {"app": "web"}, **spec)


def sleeping(seconds):
    return {"containers": [{"name": "app", "lifecycle": {"preStop": {"sleep": {"seconds": seconds}}}}]}


def claim(name):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


def world(*pods, of=None, revisions=None, neighbours=(), namespace=None, shared_claims=(), **nodes):
    """A snapshot with the ready nodes n1, n2 and n3. A keyword such as `n1=CORDONED` alters one."""
    obj = of or workload()
    summary = Workload.of(obj)
    resolved = resolve(summary.template_annotations, summary.annotations, pick(namespace or {}))
    revisions = [revision(replicas=summary.replicas)] if revisions is None else revisions
    copied = {"metadata": {"annotations": obj["metadata"].get("annotations", {})}}
    return Snapshot(
        obj,
        summary,
        Context(resolved, summary, frozenset(shared_claims)),
        [merged(each, copied) for each in revisions],
        list(pods),
        {name: Node(name, **{"ready": True} | nodes.get(name, {})) for name in ("n1", "n2", "n3")},
        list(neighbours),
    )


def decisions(snapshot, now=NOW):
    return reconcile(snapshot, now).decisions


def summary(made):
    """Each decision as its reason and then its writes: "HandoverFinished Evict a"."""
    return [
        " ".join([each.reason, *(f"{type(write).__name__} {name_of(write.obj)}" for write in each.writes)])
        for each in made
    ]


def outline(snapshot, now=NOW):
    return summary(decisions(snapshot, now))


def result_of(decision):
    """The object as the decision's one patch leaves it."""
    (write,) = decision.writes
    assert isinstance(write, Patch)
    return merged(write.obj, write.changes)


def stored(obj):
    text = obj["metadata"].get("annotations", {}).get(MARK)
    return json.loads(text) if text else None


def table(cases):
    """Arguments for `parametrize` from {name: row}."""
    return {"argvalues": list(cases.values()), "ids": list(cases)}
