"""Have a rollout try again as soon as an old pod has freed its quota.

A ReplicaSet that cannot create a pod tries again at ever longer intervals, and does not notice when another
revision's pod goes. A drain delay would thus hold a rollout up for much longer than its own seconds.
"""

from steadypod import marks
from steadypod.kube.objects import (
    Json,
    annotations_of,
    condition_of,
    controller_uid,
    is_terminating,
    name_of,
    uid_of,
)
from steadypod.model.decisions import Patch, Plan, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.model.stops import stop_of
from steadypod.rules.cleanup.dead_pods import RULE

_POLL_SECONDS = 0.5


def apply(snapshot: Snapshot, _: float, plan: Plan) -> None:
    for revision in snapshot.revisions:
        noted = annotations_of(revision).get(marks.WAITS_FOR)
        if revision["kind"] != "ReplicaSet" or not (noted or _is_refused(revision)):
            continue
        others = (pod for pod in snapshot.all_pods if controller_uid(pod) != uid_of(revision))
        stopping = [pod for pod in others if is_terminating(pod) or stop_of(pod)]
        if stopping:  # No watch tells us when they have gone.
            plan.look_again(_POLL_SECONDS if any(snapshot.node_of(pod).healthy for pod in stopping) else 2)
        # Any change wakes its controller. One for each pod is enough, and more would lengthen the intervals.
        if (count := str(len(stopping)) if stopping else None) != noted:
            touch = Patch(revision, {"metadata": {"annotations": {marks.WAITS_FOR: count}}}, "status")
            summary = f"Having ReplicaSet {name_of(revision)} try again to create its pods"
            plan.add(decide(RULE, Reason.CREATION_RETRIED, summary, None, touch))


def _is_refused(revision: Json) -> bool:
    return condition_of(revision, "ReplicaFailure").get("status") == "True"
