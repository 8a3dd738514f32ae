"""Shorten the five minutes for which a pod stays on a failed node."""

from collections.abc import Iterator

from steadypod import marks
from steadypod.kube.objects import Json
from steadypod.kube.pods import do_not_disrupt, tolerates
from steadypod.model.context import Context
from steadypod.model.decisions import Patch, Why
from steadypod.model.workloads import NODE_FAILURE_TAINTS, Workload
from steadypod.rules.admission.draft import Draft, Field

RULE = "tolerations"
DEFAULT_SECONDS = 30
KUBERNETES_SECONDS = 300


def kubernetes_default(taint: str) -> Json:
    """The toleration that the API server adds to a pod that has none for the taint."""
    return {
        "key": taint,
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": KUBERNETES_SECONDS,
    }


def apply(draft: Draft, context: Context) -> None:
    workload, seconds = context.workload, context.settings.failover_seconds
    if workload and workload.kind == "DaemonSet":
        draft.skip(RULE, "a DaemonSet's pod belongs on its node")
        return
    kept = _keeps_kubernetes_time(draft.pod, context) if seconds is None else None
    if kept:
        draft.skip(
            RULE, kept.cause, kept.fix or "set failover-seconds to have it evicted sooner all the same"
        )
    if seconds is None:
        # A pod can become exclusive after it was given 30 s, and then gets its five minutes back.
        seconds = KUBERNETES_SECONDS if kept else DEFAULT_SECONDS
    for taint, field, is_ours in _fields(draft, workload):
        if is_ours:
            reason = f"is replaced {seconds} s after its node is marked as failed"
            draft.set(RULE, field, seconds, reason, before=KUBERNETES_SECONDS)
        elif not kept and field.value != seconds:
            draft.skip(RULE, f"the pod keeps its own toleration of {taint}")


def retime(pod: Json, workload: Workload, seconds: int | None) -> Patch | None:
    """The patch, if any is needed, that gives a running pod these seconds. None is for ever."""
    draft = Draft(pod)
    for _, field, is_ours in _fields(draft, workload):
        if is_ours:
            draft.set(RULE, field, seconds, "", before=KUBERNETES_SECONDS)
    return in_place(draft)


def in_place(draft: Draft) -> Patch | None:
    """The draft's changes to tolerations, as a patch of the running pod."""
    if not (changes := {id(each.field.holder): each.after for each in draft.changes.values()}):
        return None
    edited = [
        each | {"tolerationSeconds": changes[id(each)]} if id(each) in changes else each
        for each in draft.pod["spec"]["tolerations"]
    ]
    # The record is what later tells these tolerations from the user's own.
    metadata = {"annotations": {marks.APPLIED: draft.record_text()}}
    return Patch(draft.pod, {"metadata": metadata, "spec": {"tolerations": edited}})


def seconds_of(pod: Json, workload: Workload) -> set[int | None]:
    """The seconds of those of its tolerations that are steadypod's to set."""
    return {field.value for _, field, is_ours in _fields(Draft(pod), workload) if is_ours}


def _keeps_kubernetes_time(pod: Json, context: Context) -> Why | None:
    annotation = do_not_disrupt(pod)
    return context.stays_because(pod) or (Why(f"its owner set {annotation}") if annotation else None)


def _fields(draft: Draft, workload: Workload | None) -> Iterator[tuple[str, Field, bool]]:
    """For each taint: the seconds that count, and whether they are Kubernetes' default or came from us."""
    tolerations = draft.items("tolerations", "key")
    for taint in NODE_FAILURE_TAINTS:
        # Only the first match counts, so it is edited in place.
        for each in tolerations:
            if tolerates(each.holder, taint, "NoExecute"):
                field = each.at("tolerationSeconds")
                ours = draft.recorded(field) == (KUBERNETES_SECONDS, field.value)
                as_it_came = each.holder | {"tolerationSeconds": KUBERNETES_SECONDS} if ours else each.holder
                in_template = workload and taint in workload.tolerated
                yield taint, field, as_it_came == kubernetes_default(taint) and not in_template
                break
