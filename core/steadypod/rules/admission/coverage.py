"""Protect running pods as far as Kubernetes allows, and report what needs a restart or a correction."""

from collections import defaultdict

from steadypod import marks
from steadypod.kube.objects import Json, name_of
from steadypod.kube.pods import some_names
from steadypod.model.context import Context
from steadypod.model.decisions import Patch, Plan
from steadypod.model.snapshot import Snapshot
from steadypod.rules.admission import admit, tolerations
from steadypod.rules.admission.draft import Change, Draft

RULE = "coverage"
_BATCH = 25


def missing_protections(snapshot: Snapshot) -> dict[str, list[Change]]:
    """For each live pod that lacks any, by name: the changes that only a new pod can get."""
    lacking = {
        name_of(pod): _for_new_pods(admit(pod, snapshot.context).changes) for pod in snapshot.live_pods
    }
    return {name: changes for name, changes in lacking.items() if changes}


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    patches: list[Patch] = []
    lacking: dict[str, list[Json]] = defaultdict(list)
    skips: dict[str, None] = {}
    for pod in snapshot.live_pods:
        admission = admit(pod, snapshot.context)
        skips.update((skip.reason, None) for skip in admission.skips if skip.asked)
        if rules := sorted({change.rule for change in _for_new_pods(admission.changes)}):
            lacking[", ".join(rules)].append(pod)
        retimed = any(change.rule == tolerations.RULE for change in admission.changes)
        # Once the node is tainted, its pods' countdown has begun and is left to run.
        if retimed and (snapshot.node_of(pod).ready or not snapshot.node_of(pod).name):
            patches.append(_with_tolerations(pod, snapshot.context))

    for start in range(0, len(patches), _BATCH):
        batch = patches[start : start + _BATCH]
        message = f"Setting the node failure tolerations of {some_names([each.obj for each in batch])}."
        plan.add(snapshot.decide(RULE, "TolerationsSet", message, *batch))
    for names, pods in lacking.items():
        if snapshot.settings.dry_run:
            message = f"Dry run: new pods would get these protections: {names}."
            plan.add(snapshot.decide(RULE, "DryRun", message))
            continue
        message = (
            f"Pods that predate the settings, or were admitted while the webhook was down, lack protections "
            f"({names}): {some_names(pods)}. To protect them, {_restart_advice(snapshot)}"
        )
        plan.add(snapshot.decide(RULE, "PodsUnprotected", message, warning=True, topic=names))
    for reason in skips:
        plan.add(
            snapshot.decide(RULE, "ProtectionSkipped", f"Skipping a protection: {reason}.", warning=True)
        )


def _for_new_pods(changes: list[Change]) -> list[Change]:
    return [change for change in changes if change.rule != tolerations.RULE]


def _with_tolerations(pod: Json, context: Context) -> Patch:
    draft = Draft(pod)
    tolerations.apply(draft, context)
    changes = draft.changes.values()
    edited = [
        next((each | {"tolerationSeconds": c.after} for c in changes if c.field.holder is each), each)
        for each in pod["spec"]["tolerations"]
    ]
    # The record is what later tells these tolerations from the user's own.
    metadata = {"annotations": {marks.APPLIED: draft.record_text()}}
    return Patch(pod, {"metadata": metadata, "spec": {"tolerations": edited}})


def _restart_advice(snapshot: Snapshot) -> str:
    kind, namespace, name = snapshot.workload.key
    commands = dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet"), f"kubectl rollout restart {kind.lower()}/{name}"
    ) | {
        "Rollout": f"kubectl argo rollouts restart {name}",
        "DeploymentConfig": f"oc rollout latest dc/{name}",
    }
    return f"run: {commands[kind]} -n {namespace}" if kind in commands else "delete them one at a time."
