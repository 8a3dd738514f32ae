"""Keep a stopping pod serving until traffic has moved away, without taking time from its shutdown."""

from steadypod.kube.objects import Json, quoted
from steadypod.model.context import Context
from steadypod.rules.admission.draft import Draft, Field
from steadypod.rules.admission.hooks import sleep_seconds

RULE = "drain"
DEFAULT_SECONDS = 10
LOAD_BALANCER_SECONDS = 60
DEFAULT_GRACE_SECONDS = 30
KILLING_PROBES = ("livenessProbe", "startupProbe")
GRACE = "terminationGracePeriodSeconds"

_LARGEST_GRACE = 2**63 - 1
_LOAD_BALANCER_GATES = (
    "target-health.elbv2.k8s.aws/",
    "target-health.alb.ingress.k8s.aws/",
    "cloud.google.com/load-balancer-neg-ready",
)


def wanted_seconds(pod: Json, context: Context) -> int:
    if context.settings.drain_seconds is not None:
        return context.settings.drain_seconds
    if context.workload and context.workload.recreate:
        return 0
    gates = pod["spec"].get("readinessGates") or ()
    behind_balancer = any(gate.get("conditionType", "").startswith(_LOAD_BALANCER_GATES) for gate in gates)
    return LOAD_BALANCER_SECONDS if behind_balancer else DEFAULT_SECONDS


def apply(draft: Draft, context: Context) -> None:
    if _give_way(draft):
        draft.skip(
            RULE,
            "another webhook cut the grace period below the sleep",
            "lower drain-seconds to fit",
            asked=True,
        )
        return
    wanted = wanted_seconds(draft.pod, context)
    pod_grace = draft.spec.at(GRACE)
    if wanted == 0:
        by_default = context.settings.drain_seconds is None
        draft.skip(RULE, "under Recreate a sleep saves no request" if by_default else "drain-seconds is 0")
        return
    if pod_grace.value is not None and pod_grace.value <= 0:
        draft.skip(
            RULE, "the grace period is 0", f"raise {GRACE} to leave time for a drain delay", asked=True
        )
        return

    # Sleeps from an earlier pass are already paid for in the grace period, and may be lengthened.
    ours: list[tuple[Field, Field, int]] = []
    longest_own_sleep = 0
    for container in draft.containers:
        hook = container.at("lifecycle", "preStop")
        slept = sleep_seconds(hook.value)
        if not hook.value or _is_ours(draft, hook):
            ours.append((container, hook, slept))
        else:
            longest_own_sleep = max(longest_own_sleep, slept)
            draft.skip(RULE, f"container {quoted(container.holder['name'])} keeps its own preStop hook")
    if not ours:
        return

    paid = max(slept for _, _, slept in ours)
    own_grace = _own_grace(draft, pod_grace, paid)
    # A sibling's sleep ends with the grace period, however long it claims to be.
    seconds = max(wanted, paid, min(longest_own_sleep, own_grace))
    reason = f"keeps serving for {seconds} s while traffic moves away"
    if seconds > wanted:
        reason += ", as long as the sibling that sleeps longest"
    for container, hook, slept in ours:
        if slept == seconds:
            continue
        draft.set(RULE, hook, _sleep(seconds), reason)
        for probe in KILLING_PROBES:
            if (probe_grace := container.at(probe, GRACE)).value:
                _raise(draft, probe_grace, _own_grace(draft, probe_grace, slept), seconds)
    _raise(draft, pod_grace, own_grace, seconds)


def _give_way(draft: Draft) -> bool:
    """Take our sleeps back if they no longer fit the grace period, which would make the pod invalid.

    Raising it again is not safe: the webhook that cut it may be called once more, and we will not be.
    """
    hooks = [container.at("lifecycle", "preStop") for container in draft.containers]
    ours = [hook for hook in hooks if _is_ours(draft, hook)]
    grace = draft.spec.at(GRACE).value
    if grace is None or all(sleep_seconds(hook.value) <= grace for hook in ours):
        return any(map(draft.withdrawn, hooks))
    for hook in ours:
        draft.withdraw(RULE, hook, "a sleep longer than the grace period makes the pod invalid")
    return True


def _is_ours(draft: Draft, hook: Field) -> bool:
    return draft.earlier(hook) is not None and hook.value == _sleep(sleep_seconds(hook.value))


def _sleep(seconds: int) -> Json:
    return {"sleep": {"seconds": seconds}}


def _own_grace(draft: Draft, grace: Field, paid: int) -> int:
    """The grace period as the user wrote it: less what an earlier pass added for `paid` seconds of sleep."""
    current: int = DEFAULT_GRACE_SECONDS if grace.value is None else grace.value
    earlier = draft.earlier(grace) if paid else None
    if earlier and type(earlier.before) is int and 0 < earlier.before < current:
        return max(earlier.before, current - paid)
    return current


def _raise(draft: Draft, grace: Field, own: int, seconds: int) -> None:
    reason = f"the sleep comes out of the grace period, so the app still gets its {own} s"
    draft.set(RULE, grace, min(own + seconds, _LARGEST_GRACE), reason, before=own)
