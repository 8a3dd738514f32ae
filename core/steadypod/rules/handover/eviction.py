"""Whether an eviction goes ahead now, or is held until the pod's replacement serves."""

from enum import StrEnum
from typing import NamedTuple

from steadypod.kube.objects import (
    Json,
    condition_of,
    dig,
    is_terminating,
    name_of,
    quoted,
    uid_of,
)
from steadypod.kube.pods import do_not_disrupt, is_serving, node_name
from steadypod.model.decisions import Decision, Why, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import moves, record, replacement
from steadypod.rules.handover.obstacles import obstacle
from steadypod.rules.handover.record import LAST_RETRY_SECONDS, STAMP_SECONDS, Cause, Handover, Stage

RULE = "eviction"
_CLOCK_SKEW_SECONDS = 30


class EvictionAnswer(StrEnum):
    EXEMPT = "exempt"
    SAFE = "safe"
    LET_GO = "let-go"
    HELD = "held"
    STAMP_FIRST = "stamp-first"
    """No answer yet: make the write, read the pods afresh, and ask again."""


class EvictionReview(NamedTuple):
    answer: EvictionAnswer
    decision: Decision | None = None


def review(snapshot: Snapshot, pod: Json, now: float) -> EvictionReview:
    """Judge an eviction. The snapshot must have been read after the pod."""
    settings = snapshot.settings
    is_ours = uid_of(pod) in map(uid_of, snapshot.our_pods)
    in_service = is_serving(pod) and snapshot.node_of(pod).healthy
    will_be_replaced = snapshot.workload.replicas > 0 and not is_terminating(snapshot.obj)
    if not (settings.enabled and settings.surge and is_ours and in_service and will_be_replaced):
        return EvictionReview(EvictionAnswer.EXEMPT)

    risk = _risk(snapshot, pod, now)
    if why := obstacle(snapshot, pod) or _refusal(snapshot, pod):
        summary = f"Leaving the eviction of pod {name_of(pod)} to Kubernetes"
        note = snapshot.decide(RULE, Reason.EVICTION_NOT_HELD, summary, why=why)
        return EvictionReview(EvictionAnswer.EXEMPT, note if risk else None)
    if settings.dry_run:
        summary = f"Dry run: the eviction of pod {name_of(pod)} would be held"
        note = snapshot.decide(RULE, Reason.DRY_RUN, summary, why=risk or "")
        return EvictionReview(EvictionAnswer.EXEMPT, note if risk else None)

    handover = record.read(pod)
    if handover is None or _needs_stamp(handover, now) or _must_try_again(snapshot, pod, handover):
        # Stamping before looking at the siblings means that two evictions cannot count on each other.
        stamp = moves.mark(pod, _new_attempt(snapshot, pod, handover, now))
        summary = f"Stamping pod {name_of(pod)}, whose eviction is under review"
        return EvictionReview(
            EvictionAnswer.STAMP_FIRST, decide(RULE, Reason.POD_STAMPED, summary, None, stamp)
        )
    if risk is None:
        return EvictionReview(EvictionAnswer.SAFE)
    if handover.stage is Stage.SPENT:
        fix = "check that the operator is running and that new pods get ready"
        return _let_go(snapshot, pod, handover, now, Why("it was not replaced in time", fix))
    if why := _gives_up(snapshot, pod, handover, now):
        return _let_go(snapshot, pod, handover, now, why)

    summary = (
        f"Holding the eviction of pod {name_of(pod)} until its replacement is available, "
        f"for at most {replacement.hold_seconds(snapshot)} s"
    )
    hold = [moves.mark(pod, handover.at(Stage.HELD))] if handover.stage is Stage.STAMPED else []
    topic = f"{handover.pod} {handover.since}"
    return EvictionReview(
        EvictionAnswer.HELD,
        snapshot.decide(RULE, Reason.EVICTION_HELD, summary, *hold, why=risk, topic=topic),
    )


def _needs_stamp(handover: Handover, now: float) -> bool:
    if handover.stage is Stage.STAMPED:
        return abs(now - handover.since) > STAMP_SECONDS / 3
    if handover.under_way:
        return handover.cause is not Cause.EVICTION
    return not handover.cools_down(Cause.EVICTION, now)


def _must_try_again(snapshot: Snapshot, pod: Json, handover: Handover) -> bool:
    """A pod can run out of time waiting its turn. Under a full budget, letting go would end no drain."""
    is_blocked = snapshot.node_of(pod).draining and _full_budget(snapshot, pod) is not None
    return handover.stage is Stage.SPENT and is_blocked and not replacement.futility(snapshot, pod)


def _new_attempt(snapshot: Snapshot, pod: Json, earlier: Handover | None, now: float) -> Handover:
    seconds: float = replacement.hold_seconds(snapshot)
    # An evictor that carries on after an uncordon is still making the same attempt.
    if earlier and _may_carry_on(earlier, now) and not snapshot.node_of(pod).draining:
        seconds = min(seconds, earlier.deadline - now)
    return moves.begin(snapshot, pod, Cause.EVICTION, now, seconds)


def _may_carry_on(handover: Handover, now: float) -> bool:
    return handover.stage is Stage.UNDONE and now < handover.deadline + LAST_RETRY_SECONDS


def _risk(snapshot: Snapshot, pod: Json, now: float) -> str | None:
    """Why evicting the pod right now would drop requests or be refused."""
    if not any(_can_stand_in(snapshot, sibling, pod, now) for sibling in snapshot.pods):
        return "no other pod is available on a node that stays"
    budget = _full_budget(snapshot, pod)
    return f"budget {name_of(budget)} has no room" if budget else None


def _full_budget(snapshot: Snapshot, pod: Json) -> Json | None:
    return next(
        (each for each in snapshot.budgets_of(pod) if not dig(each, "status", "disruptionsAllowed")), None
    )


def _can_stand_in(snapshot: Snapshot, sibling: Json, pod: Json, now: float) -> bool:
    elsewhere = node_name(sibling) != node_name(pod)
    return (
        elsewhere and replacement.is_available(snapshot, sibling, now) and not _may_be_leaving(sibling, now)
    )


def _may_be_leaving(pod: Json, now: float) -> bool:
    """An eviction can be in flight just after its attempt was undone, and all through the cool-down."""
    ended = record.read(pod)
    return ended is not None and (_may_carry_on(ended, now) or ended.cools_down(Cause.EVICTION, now))


def _refusal(snapshot: Snapshot, pod: Json) -> str | None:
    """Why this eviction is never held, although the pod could be handed over."""
    if snapshot.node_of(pod).spot:
        return "a spot node's notice is too short to wait"
    if snapshot.node_of(pod).draining and snapshot.context.is_pinned(pod):
        return "it is pinned to the node that is being drained, so no replacement can come"
    if annotation := do_not_disrupt(pod):
        return f"its owner set {annotation}"
    budgets = snapshot.budgets_of(pod)
    if len(budgets) > 1:
        return "more than one budget selects it, so Kubernetes refuses every eviction"
    if budgets and (trouble := budget_trouble(budgets[0])):
        return trouble
    if budgets and forbids_every_eviction(budgets[0], snapshot.workload.replicas):
        return f"budget {name_of(budgets[0])} forbids every eviction"
    return None


def budget_trouble(budget: Json) -> str | None:
    """Such a budget allows no eviction, however many pods are ready."""
    condition = condition_of(budget, "DisruptionAllowed")
    if condition.get("reason") != "SyncFailed":
        return None
    return (
        f"Kubernetes cannot compute budget {name_of(budget)}: {quoted(condition.get('message') or '', 300)}"
    )


def forbids_every_eviction(budget: Json, replicas: int = 0) -> bool:
    least = dig(budget, "spec", "minAvailable")
    if isinstance(least, int):
        return replicas > 0 and least > max(replicas, dig(budget, "status", "expectedPods") or 0)
    return least == "100%" or dig(budget, "spec", "maxUnavailable") in (0, "0%")


def _gives_up(snapshot: Snapshot, pod: Json, handover: Handover, now: float) -> Why | None:
    deadline, longest = replacement.deadline(snapshot, handover), replacement.hold_seconds(snapshot)
    # The upper bound keeps a forged deadline from holding a node drain.
    in_time = now < deadline and handover.deadline <= now + longest + _CLOCK_SKEW_SECONDS
    if (futile := replacement.futility(snapshot, pod)) or in_time:
        return futile
    waited = f"{min(max(deadline - handover.since, 0), longest):.0f} s"
    if handover.stage is Stage.RELEASED:
        return Why(f"its replacement was not available within {waited}", "see surge-timeout-seconds")
    return Why(f"no replacement was started within {waited}", "check that the operator is running")


def _let_go(snapshot: Snapshot, pod: Json, handover: Handover, now: float, why: Why) -> EvictionReview:
    # Ending the attempt on the pod keeps a later retry from being held again.
    ends_early = handover.under_way and handover.deadline > now
    ended = handover.ending(now)
    if handover.stage is Stage.STAMPED:
        ended = ended.at(Stage.HELD)
    writes = [moves.mark(pod, ended)] if ends_early or handover.stage is Stage.STAMPED else []
    summary = f"Letting the eviction of pod {name_of(pod)} go ahead"
    decision = snapshot.decide(RULE, Reason.EVICTION_LET_GO, summary, *writes, why=why, topic=handover.pod)
    return EvictionReview(EvictionAnswer.LET_GO, decision)
