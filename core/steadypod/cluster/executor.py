"""The one place where decisions become writes, each with its Event, log line and metric."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from http import HTTPStatus

from cachetools import TTLCache
from prometheus_client import Counter

from steadypod.cluster.announcer import Announcer
from steadypod.cluster.api import Api, ApiError
from steadypod.kube.objects import Json, key_of, quoted, uid_of
from steadypod.model.decisions import Create, Decision, Delete, Evict, Patch, Write
from steadypod.model.reasons import Reason
from steadypod.telemetry import log

DECISIONS = Counter("steadypod_decisions", "Actions and skips.", ["rule", "reason", "outcome"])

WRITES_A_SECOND = 100
"""For one rule in one namespace, so that no tenant's clean-up crowds out another's, or its own failover."""
_BURST_SECONDS = 2
_EVENT_SECONDS = 0.25
"""How long a plan waits for its Events, so that they are normally there when its caller answers."""


class WriteOutcome(IntEnum):
    """Of several writes, the highest counts."""

    GONE = 0
    DONE = 1
    REFUSED = 2
    """A budget, or our own rate limit, has no room just now."""
    FAILED = 3
    STALE = 4
    """The world has moved on since the rule saw it, or this process no longer leads."""


@dataclass
class _Run:
    versions: dict[str, Json] = field(default_factory=dict)
    """What this plan has itself written, by UID: that is no reason to think the rule's view stale."""
    events: list[asyncio.Task[bool]] = field(default_factory=list)


class Executor:
    def __init__(self, api: Api, component: str, may_write: Callable[[], bool] = lambda: True) -> None:
        self._api = api
        self._may_write = may_write
        self._announcer = Announcer(api, component, may_write)
        self._busy_until: TTLCache[tuple[str, str], float] = TTLCache(10_000, 60)

    async def run(self, decisions: Iterable[Decision], *, in_haste: bool = False) -> WriteOutcome:
        """Carry out the decisions in order, and stop at the first that is stale."""
        worst, run = WriteOutcome.DONE, _Run()
        for decision in decisions:
            if decision.dry_run:
                self._explain(
                    replace(decision, reason=Reason.DRY_RUN, summary=f"Dry run: {decision.summary}"), run
                )
            elif not decision.writes:
                self._explain(decision, run)
            elif (worst := max(worst, await self._act(decision, run))) is WriteOutcome.STALE:
                break
        if run.events and not in_haste:
            await asyncio.wait(run.events, timeout=_EVENT_SECONDS)
        return worst

    def _explain(self, decision: Decision, run: _Run) -> None:
        if self._announcer.is_news(decision):
            _record(decision, "reported")
            run.events += self._announcer.post_soon(decision)

    async def _act(self, decision: Decision, run: _Run) -> WriteOutcome:
        if not self._take_turn(decision):
            return WriteOutcome.REFUSED
        if decision.announce_first and not await self._announcer.post(decision):
            return WriteOutcome.FAILED
        for first in decision.writes[:-1] if decision.in_order else ():
            if (outcome := await self._write(decision, first, run)) > WriteOutcome.DONE:
                return outcome
        rest = decision.writes[-1:] if decision.in_order else decision.writes
        outcomes = await asyncio.gather(*(self._write(decision, each, run) for each in rest))
        if WriteOutcome.DONE in outcomes:
            _record(decision, "done")
            run.events += self._announcer.post_soon(decision)
        if (worst := max(outcomes)) > WriteOutcome.DONE:
            DECISIONS.labels(decision.rule, decision.reason, worst.name.lower()).inc()
        return worst

    async def _write(self, decision: Decision, write: Write, run: _Run) -> WriteOutcome:
        if not self._may_write():
            return WriteOutcome.STALE
        obj = run.versions.get(uid_of(write.obj), write.obj)
        try:
            match write:
                case Create():
                    await self._api.create(obj)
                case Patch(changes=changes, subresource=subresource):
                    run.versions[uid_of(obj)] = await self._api.patch(obj, changes, subresource)
                case Delete(force=force):
                    await self._api.delete(obj, force=force)
                case Evict():
                    await self._api.evict(obj)
        except ApiError as error:
            if error.status == HTTPStatus.CONFLICT:
                return WriteOutcome.STALE
            if error.status == HTTPStatus.NOT_FOUND and not isinstance(write, Create):
                return WriteOutcome.GONE
            if error.status == HTTPStatus.TOO_MANY_REQUESTS and isinstance(write, Evict):
                return WriteOutcome.REFUSED
            summary = f"{decision.summary} failed, and will be tried again"
            topic = f"{decision.reason} {error.status}"
            failure = replace(
                decision,
                reason=Reason.WRITE_FAILED,
                summary=summary,
                cause=quoted(str(error), 400),
                fix="",
                topic=topic,
            )
            self._explain(failure, run)
            return WriteOutcome.FAILED
        return WriteOutcome.DONE

    def _take_turn(self, decision: Decision) -> bool:
        """Never waits, as that would hold a worker that all namespaces share."""
        now, bucket = time.monotonic(), (key_of(decision.writes[0].obj).namespace, decision.rule)
        busy_until = max(now, self._busy_until.get(bucket, now))
        if busy_until > now + _BURST_SECONDS:
            return False
        self._busy_until[bucket] = busy_until + len(decision.writes) / WRITES_A_SECOND
        return True


def _record(decision: Decision, outcome: str) -> None:
    DECISIONS.labels(decision.rule, decision.reason, outcome).inc()
    fields = {"rule": decision.rule, "reason": decision.reason, "outcome": outcome}
    subject = {"object": decision.subject.key._asdict()} if decision.subject else {}
    log.log(
        logging.WARNING if decision.reason.warning else logging.INFO, decision.message, extra=fields | subject
    )
