"""Whether an eviction goes ahead now, or is held until the pod's replacement serves."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from steadypod.kube.objects import (
    Json,
    is_terminating,
    name_of,
    uid_of,
)
from steadypod.kube.pods import do_not_disrupt, is_serving, node_name
from steadypod.model.decisions import Decision, Why, Write, decide
from steadypod.model.reasons import Reason
from steadypod.model.snapshot import Snapshot
from steadypod.rules.handover import budgets, evictors, moves, record, replacement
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


def review(snapshot: Snapshot, pod: Json, now: float, beside: Sequence[Json] = ()) -> EvictionReview:
    """Judge an eviction. The snapshot must have been read after the pod.

    `beside` are the marked pods on its node, which matter only if that is not being drained.
    """
    if not (wants_holds(snapshot, pod) and is_serving(pod) and snapshot.node_of(pod).healthy):
        return EvictionReview(EvictionAnswer.EXEMPT)

    risk = _risk(snapshot, pod, now)
    if exemption := not_held_because(snapshot, pod):
        summary = f"Leaving the eviction of pod {name_of(pod)} to Kubernetes"
        note = snapshot.decide(RULE, Reason.EVICTION_NOT_HELD, summary, why=exemption)
        return EvictionReview(EvictionAnswer.EXEMPT, note if risk else None)
    if snapshot.settings.dry_run:
        summary = f"Dry run: the eviction of pod {name_of(pod)} would be held"
        note = snapshot.decide(RULE, Reason.DRY_RUN, summary, why=risk or "")
        return EvictionReview(EvictionAnswer.EXEMPT, note if risk else None)

    handover = record.read(pod)
    if risk and evictors.must_ask_again(snapshot, pod, beside, now):
        summary = f"Not moving pod {name_of(pod)} unless its eviction is asked for again"
        cause = f"another pod is leaving node {node_name(pod)}, which is not being drained"
        stamp = moves.mark(pod, _new_attempt(snapshot, pod, handover, now))
        deferral = snapshot.decide(RULE, Reason.EVICTION_DEFERRED, summary, stamp, why=cause)
        return EvictionReview(EvictionAnswer.HELD, deferral)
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
    longest, room = replacement.hold_seconds(snapshot), evictors.room_in_notice(snapshot, pod)
    if room is not None and now >= handover.since + room:
        # The attempt is left to run: should the eviction not happen after all, the replacement is on its way.
        why = Why("it is on a spot node, and needs the rest of the provider's notice to stop")
        return EvictionReview(EvictionAnswer.LET_GO, _letting_go(snapshot, pod, why))

    summary = (
        f"Holding the eviction of pod {name_of(pod)} until its replacement is available, "
        f"for at most {min(longest, room or longest)} s"
    )
    hold = [moves.mark(pod, handover.at(Stage.HELD))] if handover.stage is Stage.STAMPED else []
    topic = f"{handover.pod} {handover.since}"
    return EvictionReview(
        EvictionAnswer.HELD,
        snapshot.decide(RULE, Reason.EVICTION_HELD, summary, *hold, why=risk, topic=topic),
    )


def wants_holds(snapshot: Snapshot, pod: Json) -> bool:
    """Whether the pod has opted in to them, and would be replaced."""
    is_ours = snapshot.settings.enabled and uid_of(pod) in map(uid_of, snapshot.our_pods)
    will_be_replaced = snapshot.workload.replicas > 0 and not is_terminating(snapshot.obj)
    return is_ours and snapshot.settings.surge and will_be_replaced


def not_held_because(snapshot: Snapshot, pod: Json) -> Why | None:
    if why := obstacle(snapshot, pod):
        return why
    return Why(cause) if (cause := _refusal(snapshot, pod)) else None


def is_held(pod: Json, now: float) -> bool:
    """Whether its record alone says that a replacement may be on its way."""
    handover = record.read(pod)
    return (
        handover is not None
        and (handover.cause, handover.stage) == (Cause.EVICTION, Stage.RELEASED)
        and now < handover.deadline <= now + replacement.LONGEST_HOLD_SECONDS + _CLOCK_SKEW_SECONDS
    )


def _needs_stamp(handover: Handover, now: float) -> bool:
    if handover.stage is Stage.STAMPED:
        return abs(now - handover.since) > STAMP_SECONDS / 3
    if handover.under_way:
        return handover.cause is not Cause.EVICTION
    return not handover.cools_down(Cause.EVICTION, now)


def _must_try_again(snapshot: Snapshot, pod: Json, handover: Handover) -> bool:
    """A pod can run out of time waiting its turn. Under a full budget, letting go would end no drain."""
    is_blocked = snapshot.node_of(pod).draining and budgets.full_budget(snapshot, pod) is not None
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
    others = (each for each in replacement.stand_ins(snapshot, pod, now) if node_name(each) != node_name(pod))
    if all(_may_be_leaving(each, now) for each in others):
        return "no other pod is available on a node that stays"
    budget = budgets.full_budget(snapshot, pod)
    return f"budget {name_of(budget)} has no room" if budget else None


def _may_be_leaving(pod: Json, now: float) -> bool:
    """An eviction can be in flight just after its attempt was undone, and all through the cool-down."""
    ended = record.read(pod)
    return ended is not None and (_may_carry_on(ended, now) or ended.cools_down(Cause.EVICTION, now))


def _refusal(snapshot: Snapshot, pod: Json) -> str | None:
    """Why this eviction is never held, although the pod could be handed over."""
    if snapshot.node_of(pod).draining and snapshot.context.is_pinned(pod):
        return "it is pinned to the node that is being drained, so no replacement can come"
    if annotation := do_not_disrupt(pod):
        return f"its owner set {annotation}"
    if (room := evictors.room_in_notice(snapshot, pod)) is not None and room <= 0:
        return "it is on a spot node, and needs all of the provider's notice to stop"
    return budgets.refusal(snapshot, pod)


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
    return EvictionReview(EvictionAnswer.LET_GO, _letting_go(snapshot, pod, why, *writes))


def _letting_go(snapshot: Snapshot, pod: Json, why: Why, *writes: Write) -> Decision:
    summary = f"Letting the eviction of pod {name_of(pod)} go ahead"
    return snapshot.decide(RULE, Reason.EVICTION_LET_GO, summary, *writes, why=why, topic=uid_of(pod))
