"""Protect running pods as far as Kubernetes allows, and report what needs a restart or a correction."""

from collections import defaultdict

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of, dig, name_of, uid_of
from steadypod.kube.pods import is_live, some_names
from steadypod.model.context import Context
from steadypod.model.decisions import Patch, Plan, Why, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.admission import admit, drain_delay, shortfall, tolerations
from steadypod.rules.admission.draft import Change, Draft

RULE = "coverage"
_BATCH = 25


def missing_protections(snapshot: Snapshot) -> dict[str, list[Change]]:
    """For each live pod that lacks any, by name: the changes that only a new pod can get."""
    context = snapshot.context
    lacking = {
        name_of(pod): _for_new_pods(pod, context, admit(pod, context).changes) for pod in snapshot.live_pods
    }
    return {name: changes for name, changes in lacking.items() if changes}


def apply(snapshot: Snapshot, now: float, plan: Plan) -> None:
    patches: list[Patch] = []
    lacking: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    skips: dict[Why, None] = {}
    for pod in snapshot.live_pods:
        admission = admit(pod, snapshot.context)
        skips.update((skip.why, None) for skip in admission.skips if skip.asked)
        if rules := sorted(
            {change.rule for change in _for_new_pods(pod, snapshot.context, admission.changes)}
        ):
            lacking[tuple(rules)].append(pod)
        if any(change.rule == tolerations.RULE for change in admission.changes) and _can_retime(
            snapshot, pod
        ):
            draft = Draft(pod)
            tolerations.apply(draft, snapshot.context)
            patches += filter(None, [tolerations.in_place(draft)])

    _set_tolerations(snapshot, plan, patches)
    _mark_guarded(snapshot, plan)
    for missing, pods in lacking.items():
        names = ", ".join(missing)
        if snapshot.settings.dry_run:
            plan.add(
                snapshot.decide(
                    RULE, Reason.DRY_RUN, f"Dry run: new pods would get these protections: {names}"
                )
            )
            continue
        cause = "they are older than the settings, or were created while the webhook was down"
        summary = f"Protections ({names}) are missing from {some_names(pods)}"
        if drain_delay.RULE in missing and (
            unguarded := shortfall.needs_sleep_because(pods[0], snapshot.context)
        ):
            cause += f", and {unguarded}"
        why = Why(cause, *_restart_advice(snapshot))
        plan.add(snapshot.decide(RULE, Reason.PODS_UNPROTECTED, summary, why=why, topic=names))
    for why in skips:
        plan.add(snapshot.decide(RULE, Reason.PROTECTION_SKIPPED, "Skipping a protection", why=why))


def restore(snapshot: Snapshot, plan: Plan) -> None:
    """Give Kubernetes' tolerations back to the pods that have opted out."""
    opted_in = set(map(uid_of, snapshot.our_pods)) if snapshot.settings.enabled else set()
    pods = [
        pod
        for pod in snapshot.pods
        if uid_of(pod) not in opted_in and is_live(pod) and marks.APPLIED in annotations_of(pod)
    ]
    # A pause changes no running pod, unless it would leave one that is never evicted.
    due = [
        pod for pod in pods if not snapshot.paused or None in tolerations.seconds_of(pod, snapshot.workload)
    ]
    patches = (tolerations.retime(pod, snapshot.workload, tolerations.KUBERNETES_SECONDS) for pod in due)
    _set_tolerations(snapshot, plan, list(filter(None, patches)), "they are no longer opted in")


def _for_new_pods(pod: Json, context: Context, changes: list[Change]) -> list[Change]:
    """Tolerations change in place, and a guarded stop stands in for the sleep."""
    guarded = not (context.settings.dry_run or shortfall.needs_sleep_because(pod, context))
    covered = (tolerations.RULE, drain_delay.RULE) if guarded else (tolerations.RULE,)
    return [change for change in changes if change.rule not in covered]


def _mark_guarded(snapshot: Snapshot, plan: Plan) -> None:
    """The API server does not ask about the deletion of a pod that has a sleep, unless it is marked."""
    patches = [
        Patch(pod, {"metadata": {"annotations": {marks.GUARDED: "true"}}})
        for pod in snapshot.live_pods
        if marks.GUARDED not in annotations_of(pod)
        and all(dig(each, "lifecycle", "preStop", "sleep") for each in pod["spec"]["containers"])
        and shortfall.missing_seconds(pod, snapshot.context)
    ][:_BATCH]
    if patches:
        summary = f"Marking {some_names([each.obj for each in patches])}, whose sleep is too short"
        plan.add(decide(RULE, Reason.POD_GUARDED, summary, None, *patches))
        plan.look_again(1)


def _can_retime(snapshot: Snapshot, pod: Json) -> bool:
    """Once the node is marked as failed, its pods' countdown has begun and is left to run."""
    node = snapshot.node_of(pod)
    return (node.ready and node.failed_at is None) or not node.name


def _set_tolerations(snapshot: Snapshot, plan: Plan, patches: list[Patch], why: str = "") -> None:
    for first in range(0, len(patches), _BATCH):
        batch = patches[first : first + _BATCH]
        summary = f"Setting the node failure tolerations of {some_names([each.obj for each in batch])}"
        plan.add(snapshot.decide(RULE, Reason.TOLERATIONS_SET, summary, *batch, why=why))


def _restart_advice(snapshot: Snapshot) -> tuple[str, str]:
    """The fix, and its command."""
    kind, namespace, name = snapshot.workload.key
    commands = dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet"), f"kubectl rollout restart {kind.lower()}/{name}"
    ) | {
        "Rollout": f"kubectl argo rollouts restart {name}",
        "DeploymentConfig": f"oc rollout latest dc/{name}",
    }
    if kind not in commands:
        return "to protect them, delete them one at a time", ""
    return "to protect them, run", f"{commands[kind]} -n {namespace}"
