"""Asks the operator's own rules what they would do, on a small imagined cluster."""

from dataclasses import replace
from functools import cached_property

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of, labels_of
from steadypod.model.decisions import Plan, Why
from steadypod.model.nodes import Node
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.cleanup import stuck_pods
from steadypod.rules.failover import stranded_pods
from steadypod.rules.handover import eviction, replacement
from steadypod_cli.analysis.source import PodSource

_NOW = 0.0
_HERE, _THERE = Node("here", ready=True), Node("there", ready=True)


class Rehearsal:
    """A healthy workload with one pod on the node that is hit, and any others on a second node."""

    def __init__(self, source: PodSource, pod: Json) -> None:
        self._snapshot = None
        if workload := source.opted_in.workload:
            size = 2 if workload.replicas > 1 or workload.kind == "DaemonSet" else 1
            # A name in a file need not be valid, but the rules record only one that is.
            key = workload.key._replace(name="imagined")
            workload = replace(workload, key=key, uid="workload", replicas=size)
            revision = {
                "kind": "ReplicaSet",
                "metadata": {"uid": "revision", "ownerReferences": _owned_by("workload")},
                "spec": {"replicas": size},
            }
            self._snapshot = Snapshot(
                obj=source.obj | {"metadata": source.obj["metadata"] | {"uid": "workload"}, "status": {}},
                workload=workload,
                context=replace(source.opted_in, workload=workload),
                candidate_revisions=[revision],
                candidate_pods=[_running(pod, node) for node in (_HERE, _THERE)[:size]],
                nodes={_HERE.name: _HERE, _THERE.name: _THERE},
                loaded_neighbours=[*source.near("Service"), *source.near("PodDisruptionBudget")],
            )

    @property
    def hold_seconds(self) -> int:
        return replacement.hold_seconds(self._snapshot) if self._snapshot else 0

    @cached_property
    def eviction_not_held_because(self) -> Why | None:
        """Why an eviction would not wait for a replacement; None if it would, wherever one is needed."""
        if self._snapshot is None:
            return Why("it belongs to no workload")
        pod, nodes = self._snapshot.pods[0], {_HERE.name: replace(_HERE, draining=True)}
        verdict = eviction.review(replace(self._snapshot, candidate_pods=[pod], nodes=nodes), pod, _NOW)
        if verdict.answer is not eviction.EvictionAnswer.EXEMPT:
            return None
        return verdict.decision.why if verdict.decision else Why("surge is off")

    def on_silent_node(self) -> dict[Reason, Why]:
        """The Events that the node's silence would bring about: the cause that each gives, by its reason."""
        plan = Plan()
        if self._snapshot:
            nodes = {_HERE.name: replace(_HERE, silent=True, replace_from=_NOW), _THERE.name: _THERE}
            stranded_pods.apply(replace(self._snapshot, nodes=nodes), _NOW, plan)
        return {decision.reason: decision.why for decision in plan.decisions}

    def waits_for_deletion(self) -> bool:
        """Whether no replacement can start while the pod is stuck Terminating."""
        return self._snapshot is not None and bool(stuck_pods.blocks(self._snapshot, self._snapshot.pods[0]))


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
