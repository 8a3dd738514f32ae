"""The work queue: one worker at a time for each key, with retries and timers.

A key waits at most once, in the most urgent lane that it was added to; a copy left in a calmer lane is
dropped when it comes up. A key that is added during its own pass waits until that pass and a short pause are
over, so no change is missed and a burst of changes costs one more pass. A pass may ask to be repeated after
some seconds, and one that fails is retried with a growing delay. The calm lanes' workers rest after each
pass, and longer after a slow one, so that they leave a busy API server to the rollouts that need it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import NoReturn

from prometheus_client import Counter, Gauge

from steadypod.chores import log_failure
from steadypod.cluster.api import ApiError
from steadypod.kube.objects import Key

RECONCILES = Counter("steadypod_reconciles", "Passes over one workload or node.", ["outcome"])
DEPTH = Gauge("steadypod_queue_depth", "Workloads and nodes that wait for a pass.")

# A rollout changes its Deployment many times a second, and one pass serves all of those changes.
_PAUSE_SECONDS = 0.15
_LONGEST_RETRY_SECONDS = 10


class Lane(IntEnum):
    """Each lane has its own workers, so that nothing urgent waits behind routine work."""

    RESYNC = 0
    PROGRESS = 1
    """A change of status alone, of which every rollout makes dozens."""
    CHANGE = 2
    FAILOVER = 3


_WORKERS = {Lane.RESYNC: 1, Lane.PROGRESS: 2, Lane.CHANGE: 8, Lane.FAILOVER: 64}
_SHORTEST_REST_SECONDS = 0.05
_LONGEST_REST_SECONDS = 2
_SLOW_PASS_SECONDS = 0.2

Handler = Callable[[Key], Awaitable[float | None]]
"""Returns the seconds after which it wants the key again."""


class WriteFailedError(ApiError):
    """A pass that failed in part. What else it had to do in time is still due then."""

    def __init__(self, again_in: float | None) -> None:
        super().__init__(0, "a write failed")
        self.again_in = again_in


class WorkQueue:
    def __init__(self) -> None:
        self._lanes: dict[Lane, asyncio.Queue[Key]] = {lane: asyncio.Queue() for lane in Lane}
        self._waiting: dict[Key, Lane] = {}
        self._busy: set[Key] = set()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._failures: dict[Key, int] = {}
        DEPTH.set_function(lambda: len(self._waiting))

    def add(self, key: Key, lane: Lane = Lane.CHANGE) -> None:
        if lane > self._waiting.get(key, -1):
            self._waiting[key] = lane
            self._lanes[lane].put_nowait(key)

    async def work(self, handler: Handler) -> None:
        async with asyncio.TaskGroup() as workers:
            for lane, count in _WORKERS.items():
                for _ in range(count):
                    workers.create_task(self._serve(lane, handler))

    async def _serve(self, lane: Lane, handler: Handler) -> NoReturn:
        loop = asyncio.get_running_loop()
        while True:
            key = await self._lanes[lane].get()
            if key in self._busy or self._waiting.get(key) is not lane:
                continue
            del self._waiting[key]
            self._busy.add(key)
            began = loop.time()
            if timer := self._timers.pop(key, None):
                timer.cancel()
            if (again_in := await self._attempt(key, handler)) is not None:
                self._timers[key] = loop.call_later(again_in, self.add, key, max(lane, Lane.CHANGE))
            loop.call_later(_PAUSE_SECONDS, self._release, key)
            if lane < Lane.CHANGE:
                rest = _LONGEST_REST_SECONDS * ((loop.time() - began) / _SLOW_PASS_SECONDS) ** 2
                await asyncio.sleep(min(max(rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS))

    async def _attempt(self, key: Key, handler: Handler) -> float | None:
        try:
            again_in = await handler(key)
        except Exception as error:
            RECONCILES.labels("failed").inc()
            failures = self._failures[key] = min(self._failures.get(key, 0) + 1, 16)
            log_failure("A pass failed, and will be retried.", error, key)
            retry_in = min(_PAUSE_SECONDS * 2.0**failures, _LONGEST_RETRY_SECONDS)
            wanted_in = error.again_in if isinstance(error, WriteFailedError) else None
            return retry_in if wanted_in is None else min(retry_in, wanted_in)
        RECONCILES.labels("done").inc()
        self._failures.pop(key, None)
        return again_in

    def _release(self, key: Key) -> None:
        self._busy.discard(key)
        if (lane := self._waiting.get(key)) is not None:
            self._lanes[lane].put_nowait(key)
