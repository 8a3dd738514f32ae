"""Asks the operator's own rules what they would do, on a small imagined cluster."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of, key_of, labels_of
from steadypod.model.context import Context
from steadypod.model.decisions import Why
from steadypod.model.nodes import Node
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.failover import stranded_pods
from steadypod.rules.handover import eviction, replacement
from steadypod_cli.analysis.source import PodSource

_HERE, _THERE = Node("here", ready=True, draining=True, silent=True), Node("there", ready=True)


class Rehearsal:
    """A healthy workload with one pod on a node that is drained or lost, and any others on a second node."""

    def __init__(self, source: PodSource, pod: Json) -> None:
        self._snapshot = None
        if workload := source.opted_in.workload:
            size = 2 if workload.replicas > 1 or workload.kind == "DaemonSet" else 1
            workload = replace(workload, uid="workload", replicas=size)
            revision = {
                "kind": "ReplicaSet",
                "metadata": {"uid": "revision", "ownerReferences": _owned_by("workload")},
                "spec": {"replicas": size},
            }
            self._snapshot = Snapshot(
                obj=source.obj,
                workload=workload,
                context=Context(source.opted_in.resolved, workload, source.opted_in.shared_claims),
                candidate_revisions=[revision],
                candidate_pods=[_running(pod, node) for node in (_HERE, _THERE)[:size]],
                nodes={_HERE.name: _HERE, _THERE.name: _THERE},
                loaded_neighbours=[*source.near("Service"), *_counted_budgets(source)],
            )

    @property
    def hold_seconds(self) -> int:
        return replacement.hold_seconds(self._snapshot) if self._snapshot else 0

    @cached_property
    def eviction_not_held_because(self) -> Why | None:
        """Why an eviction would not wait for a replacement; None if it would, wherever one is needed."""
        if self._snapshot is None:
            return Why("it belongs to no workload")
        if not eviction.wants_holds(self._snapshot, self._snapshot.pods[0]):
            return Why("surge is off")
        return eviction.not_held_because(self._snapshot, self._snapshot.pods[0])

    def on_silent_node(self) -> dict[Reason, Why]:
        """The Events that the node's silence would bring about: the cause that each gives, by its reason."""
        if not (self._snapshot and self._snapshot.settings.fast_failover and self._snapshot.live_pods):
            return {}
        pod = self._snapshot.pods[0]
        needed = stranded_pods.Capacity(self._snapshot).needs_because(pod)
        stays = stranded_pods.not_replaced_because(self._snapshot, pod)
        return {
            Reason.POD_LEFT_IN_SERVICE if needed else Reason.POD_MARKED_NOT_READY: Why(needed or ""),
            Reason.FAILOVER_SKIPPED if stays else Reason.HANDOVER_STARTED: stays or Why(),
        }


def _counted_budgets(source: PodSource) -> Iterator[Json]:
    """Each with the number of pods that it would really cover, of which only two are imagined."""
    for budget in source.near("PodDisruptionBudget"):
        count = {"expectedPods": source.companions[key_of(budget)].replicas}
        yield budget | {"status": budget.get("status") or count}


def _running(pod: Json, node: Node) -> Json:
    labels, annotations = (
        {key: text for key, text in each.items() if not key.startswith(marks.PREFIX)}
        for each in (labels_of(pod), annotations_of(pod))
    )
    return {
        "kind": "Pod",
        "metadata": {
            "name": node.name,
            "uid": node.name,
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": _owned_by("revision"),
        },
        "spec": pod["spec"] | {"nodeName": node.name},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    }


def _owned_by(uid: str) -> list[Json]:
    return [{"uid": uid, "controller": True}]
