"""Keep a stopping pod serving until traffic has moved away, without taking time from its shutdown."""

from steadypod.kube.objects import Json, dig, quoted
from steadypod.model.context import Context
from steadypod.rules.admission.draft import Draft, Field
from steadypod.rules.admission.hooks import sleep_seconds

RULE = "drain"
DEFAULT_SECONDS = 10
LOAD_BALANCER_SECONDS = 60
DEFAULT_GRACE_SECONDS = 30
KILLING_PROBES = ("livenessProbe", "startupProbe")
GRACE = "terminationGracePeriodSeconds"

_GKE_GATE = "cloud.google.com/load-balancer-neg-ready"
_LARGEST_GRACE = 2**63 - 1
LOAD_BALANCER_GATES = (
    "target-health.elbv2.k8s.aws/",
    "target-health.eks.amazonaws.com/",
    "target-health.alb.ingress.k8s.aws/",
    _GKE_GATE,
)


def wanted_seconds(pod: Json, context: Context) -> int:
    if context.settings.drain_seconds is not None:
        return context.settings.drain_seconds
    if _useless_because(pod, context):
        return 0
    gates = pod["spec"].get("readinessGates")
    behind_balancer = gates and any(
        gate.get("conditionType", "").startswith(LOAD_BALANCER_GATES) for gate in gates
    )
    return LOAD_BALANCER_SECONDS if behind_balancer else DEFAULT_SECONDS


def has_gke_gate(pod: Json) -> bool:
    return any(gate.get("conditionType") == _GKE_GATE for gate in pod["spec"].get("readinessGates") or ())


def _useless_because(pod: Json, context: Context) -> str | None:
    """A ReplicaSet replaces a stopping pod at once, so a delay is also time with two copies."""
    workload = context.workload
    if workload and workload.recreate:
        return "under Recreate a sleep saves no request"
    if workload and workload.is_lone and (exclusive := context.exclusive_because(pod)):
        return f"a sleep would only prolong a restart or run two copies, as {exclusive}"
    return None


def apply(draft: Draft, context: Context) -> None:
    pod_grace = draft.spec.at(GRACE)
    # Sleeps from an earlier pass are already paid for in the grace period.
    ours: list[tuple[Field, Field, int]] = []
    theirs: list[tuple[Field, Field, int]] = []
    for container in draft.containers:
        hook = container.at("lifecycle", "preStop")
        is_ours = not hook.value or _is_ours(draft, hook)
        (ours if is_ours else theirs).append((container, hook, sleep_seconds(hook.value)))
    paid = max([slept for _, _, slept in ours] or [0])
    if draft.has_record and _is_capped(draft, [hook for _, hook, _ in ours], paid):
        _fit(draft, context, ours, paid)
        return

    wanted = wanted_seconds(draft.pod, context)
    if wanted == 0:
        by_default = context.settings.drain_seconds is None and _useless_because(draft.pod, context)
        draft.skip(RULE, by_default or "drain-seconds is 0")
        return
    if pod_grace.value is not None and pod_grace.value <= 0:
        draft.skip(
            RULE, "the grace period is 0", f"raise {GRACE} to leave time for a drain delay", asked=True
        )
        return
    for container, _, _ in theirs:
        draft.skip(RULE, f"container {quoted(container.holder['name'])} keeps its own preStop hook")
    if not ours:
        return

    own_grace = _own_grace(draft, pod_grace, paid)
    # A sibling's sleep ends with the grace period, however long it claims to be.
    seconds = max(wanted, paid, *[min(slept, own_grace) for _, _, slept in theirs])
    if draft.is_second_call and (paid or all(draft.is_injected(each) for each, _, _ in ours)):
        # This is our second call, so there is no third. A webhook that caps the grace period may have one.
        seconds = paid or min(seconds, own_grace)
    reason = _reason(seconds) + (", as long as the sibling that sleeps longest" if seconds > wanted else "")
    for container, hook, slept in ours:
        if slept == seconds:
            continue
        draft.set(RULE, hook, _sleep(seconds), reason)
        for probe in KILLING_PROBES:
            if dig(container.holder, probe, GRACE):
                probe_grace = container.at(probe, GRACE)
                _raise(draft, probe_grace, _own_grace(draft, probe_grace, slept), seconds)
    _raise(draft, pod_grace, own_grace, seconds)


def _is_capped(draft: Draft, hooks: list[Field], paid: int) -> bool:
    """Whether another webhook has lowered the grace period since we raised it."""
    grace = draft.spec.at(GRACE)
    if grace.value is None or not (paid or any(map(draft.withdrawn, hooks))):
        return False
    raised = draft.recorded(grace).after
    return bool(paid > grace.value or (raised > grace.value if type(raised) is int else not paid))


def _fit(draft: Draft, context: Context, ours: list[tuple[Field, Field, int]], paid: int) -> None:
    """Shorten our sleeps to what the app can spare. Raising the grace period again would only be undone."""
    grace = draft.spec.at(GRACE)
    own = draft.recorded(grace).before
    seconds = max(0, min(paid, grace.value - (own if type(own) is int and own > 0 else grace.value)))
    for _, hook, slept in ours:
        if seconds:
            draft.set(RULE, hook, _sleep(seconds), _reason(seconds))
        elif slept:
            draft.withdraw(RULE, hook, "the grace period has no room for a sleep")
    cause = (
        f"another webhook caps the grace period at {grace.value} s, which leaves {seconds} s for the sleep"
    )
    is_short = seconds < wanted_seconds(draft.pod, context) and has_gke_gate(draft.pod)
    # A guarded stop makes up for the rest, but not behind a load balancer that ignores readiness.
    draft.skip(RULE, cause, "raise that cap, or lower drain-seconds to fit", asked=is_short)


def _reason(seconds: int) -> str:
    return f"keeps serving for {seconds} s while traffic moves away"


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
