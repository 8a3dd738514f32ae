"""Keep `kubectl rollout undo` from changing a Deployment's settings.

It replaces the Deployment's annotations with those of an old ReplicaSet, which Kubernetes copied there when
that revision was the newest. So each ReplicaSet's copy is kept the same as the Deployment's.
"""

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of, is_terminating
from steadypod.model.decisions import Patch, Plan, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.settings.schema import NAMES

RULE = "revisions"
_KEYS = [marks.PREFIX + name for name in NAMES]


def apply(snapshot: Snapshot, plan: Plan) -> None:
    if snapshot.workload.kind != "Deployment" or snapshot.paused:
        return
    wanted = _copied(snapshot.obj)
    patches = [
        Patch(revision, {"metadata": {"annotations": dict.fromkeys(has) | wanted}}, "status")
        for revision in snapshot.revisions
        if (has := _copied(revision)) != wanted and not is_terminating(revision)
    ]
    if patches:
        summary = f"Copying the settings of Deployment {snapshot.workload.key.name} to its ReplicaSets"
        plan.add(decide(RULE, Reason.SETTINGS_COPIED, summary, None, *patches))


def _copied(obj: Json) -> dict[str, str]:
    annotations = annotations_of(obj)
    return {key: annotations[key] for key in _KEYS if key in annotations}
