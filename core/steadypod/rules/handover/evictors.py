"""Evictors that cannot simply be kept waiting: a spot node's notice runs out, and a descheduler moves on."""

from collections.abc import Sequence

from steadypod.kube.objects import Json, dig, uid_of
from steadypod.model.snapshot import Snapshot
from steadypod.rules.admission.drain_delay import DEFAULT_GRACE_SECONDS, GRACE
from steadypod.rules.admission.hooks import sleep_seconds
from steadypod.rules.admission.shortfall import missing_seconds
from steadypod.rules.handover import budgets, record
from steadypod.rules.handover.record import STAMP_SECONDS, Cause, Handover, Stage

_KUBECTL_RETRY_SECONDS = 5
_SLOWEST_RETRY_SECONDS = 12
# A grace period that nobody chose says nothing of how long the app needs.
_SHARE_OF_NOTICE_FOR_AN_ORDINARY_APP = 1 / 6


def room_in_notice(snapshot: Snapshot, pod: Json) -> int | None:
    """How long a hold can last, should the eviction come from a spot notice; None if that sets no limit."""
    notice = snapshot.node_of(pod).notice_seconds
    if notice is None or budgets.full_budget(snapshot, pod):  # Kubernetes would refuse in any case.
        return None
    grace = pod["spec"].get(GRACE, DEFAULT_GRACE_SECONDS)
    slept = max(sleep_seconds(dig(each, "lifecycle", "preStop")) for each in pod["spec"]["containers"])
    shutdown = max(grace - slept, 0)
    if DEFAULT_GRACE_SECONDS in (grace, shutdown):
        shutdown = min(shutdown, round(notice * _SHARE_OF_NOTICE_FOR_AN_ORDINARY_APP))
    delay = missing_seconds(pod, snapshot.context) + min(slept, grace)
    return int(notice - _KUBECTL_RETRY_SECONDS - delay - shutdown)


def must_ask_again(snapshot: Snapshot, pod: Json, beside: Sequence[Json], now: float) -> bool:
    """Whether to refuse the eviction without starting a handover.

    The descheduler takes a refusal for a no, and tries the node's next pod. Were each of those handed over,
    its limit of one pod a node would move them all. An evictor that wants this very pod soon asks again.
    """
    if snapshot.node_of(pod).draining:
        return False
    if (own := record.read(pod)) and _is_asking_again(own, now):
        return False
    others = (record.read(each) for each in beside if uid_of(each) != uid_of(pod))
    return any(
        each.cause is Cause.EVICTION
        and each.stage in (Stage.HELD, Stage.RELEASED)
        and abs(now - each.since) < STAMP_SECONDS
        for each in filter(None, others)
    )


def _is_asking_again(own: Handover, now: float) -> bool:
    if own.stage is Stage.STAMPED:
        return now <= own.since + _SLOWEST_RETRY_SECONDS
    return own.under_way or own.cools_down(Cause.EVICTION, now)
