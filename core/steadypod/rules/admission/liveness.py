"""Restart a hung container soon, without shortening the grace period of a healthy one."""

from steadypod.model.context import Context
from steadypod.rules.admission.draft import Draft
from steadypod.rules.admission.drain_delay import DEFAULT_GRACE_SECONDS, GRACE, KILLING_PROBES
from steadypod.rules.admission.hooks import sleep_seconds

RULE = "liveness"
_LONGEST_SLEEP = 2**31


def apply(draft: Draft, context: Context) -> None:
    seconds = context.settings.liveness_grace_seconds
    if seconds is None:
        return
    probes = [
        (container, container.at(probe))
        for container in draft.containers + draft.sidecars
        for probe in KILLING_PROBES
        if container.holder.get(probe)
    ]
    if not probes:
        draft.skip(
            RULE, "no container has a liveness or startup probe", "add one to catch a hang", asked=True
        )
    # A hook that claims to outlast the pod's grace period has always been cut short there.
    pod_grace = draft.get(draft.spec.at(GRACE))
    longest = min(DEFAULT_GRACE_SECONDS if pod_grace is None else max(pod_grace, 0), _LONGEST_SLEEP)
    for container, probe in probes:
        sleep = min(sleep_seconds(draft.get(container.at("lifecycle", "preStop"))), longest)
        reason = f"a hung container is killed {seconds} s after SIGTERM"
        if sleep:
            reason += f", which follows the {sleep} s sleep"
        draft.set(RULE, probe.at(GRACE), seconds + sleep, reason)
