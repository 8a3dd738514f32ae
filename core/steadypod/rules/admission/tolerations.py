"""Shorten the five minutes for which a pod stays on a failed node."""

from steadypod.kube.objects import Json
from steadypod.kube.pods import tolerates
from steadypod.model.context import Context
from steadypod.model.workloads import NODE_FAILURE_TAINTS
from steadypod.rules.admission.draft import Draft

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
    exclusive = context.exclusive_because(draft.pod) if seconds is None else None
    if exclusive:
        draft.skip(RULE, f"a second copy may not be safe, as {exclusive}", "set failover-seconds if it is")
    if seconds is None:
        # A pod can become exclusive after it was given 30 s, and then gets its five minutes back.
        seconds = KUBERNETES_SECONDS if exclusive else DEFAULT_SECONDS

    tolerations = draft.items("tolerations", "key")
    for taint in NODE_FAILURE_TAINTS:
        # Only the first match counts, so it is edited in place.
        first = next((each for each in tolerations if tolerates(each.holder, taint, "NoExecute")), None)
        if first is None or first.holder.get("tolerationSeconds") == seconds:
            continue
        field = first.at("tolerationSeconds")
        as_it_came = (
            first.holder | {"tolerationSeconds": KUBERNETES_SECONDS} if draft.earlier(field) else first.holder
        )
        if as_it_came == kubernetes_default(taint) and not (workload and taint in workload.tolerated):
            draft.set(RULE, field, seconds, f"is replaced {seconds} s after its node is marked as failed")
        elif not exclusive:
            draft.skip(RULE, f"the pod keeps its own toleration of {taint}")
