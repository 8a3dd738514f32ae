"""The part of a pod's drain delay that its sleeps do not give it, and that a guarded stop can."""

from dataclasses import replace

from steadypod.kube.objects import Json, dig
from steadypod.model.context import Context
from steadypod.rules.admission import drain_delay
from steadypod.rules.admission.hooks import sleep_seconds


def missing_seconds(pod: Json, context: Context, *, has_peers: bool = False) -> int:
    """By how much the first of its containers to stop falls short of the drain delay."""
    if has_peers and (workload := context.workload) and workload.is_lone:  # It is being scaled down to one.
        context = replace(context, workload=replace(workload, replicas=2))
    grace = pod["spec"].get(drain_delay.GRACE, drain_delay.DEFAULT_GRACE_SECONDS)
    if grace <= 0 or needs_sleep_because(pod, context):
        return 0
    slept = min(sleep_seconds(dig(each, "lifecycle", "preStop")) for each in pod["spec"]["containers"])
    return max(drain_delay.wanted_seconds(pod, context) - min(slept, grace), 0)


def needs_sleep_because(pod: Json, context: Context) -> str | None:
    """Why only a sleep can give this pod a drain delay."""
    if context.workload is None:
        return "it belongs to no workload that steadypod knows"
    if context.workload.recreate:
        return "a Recreate rollout is never delayed"
    if drain_delay.has_gke_gate(pod):
        return "GKE's load balancer keeps sending requests to a pod that is not ready"
    return None
