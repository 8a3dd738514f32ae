"""Judgements that take turns, and carry on when their caller cannot be kept waiting any longer.

A node drain asks about all of its pods at once. Judged side by side, they would all run out of time together,
and every pod would go unprotected. So a few are judged at a time, in order. A caller whose turn comes too
late is told to ask again, and then gets the result of the judgement that it began.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress

from cachetools import TTLCache

from steadypod.cluster.cache import in_background

_TURN_SECONDS = 8
# Longer than evictors wait between tries, and short enough that the pod's stamp outlives the result.
_KEPT_SECONDS = 12
_MOST_KEPT = 4096


class BusyError(Exception):
    """The judgement is still under way."""


class Backlog[V]:
    def __init__(self, longest_seconds: float, at_once: int) -> None:
        """A question that is put off for longer, however often it is asked, ends in TimeoutError."""
        self._longest_seconds = longest_seconds
        self._turns = asyncio.Semaphore(at_once)
        self._unfinished: TTLCache[Hashable, asyncio.Task[V]] = TTLCache(_MOST_KEPT, _KEPT_SECONDS)
        self._first_asked: TTLCache[Hashable, float] = TTLCache(_MOST_KEPT, 3 * longest_seconds)
        self.awaited: set[Hashable] = set()
        """The questions whose callers are waiting now."""

    @property
    def is_full(self) -> bool:
        return self._turns.locked()

    def begin(self, question: Hashable, judge: Callable[[], Awaitable[V]]) -> bool:
        """For a caller that will come back for the result. False if it has, or would have to queue."""
        if begins := not (self.is_full or question in self._unfinished):
            self._unfinished[question] = in_background(self._in_turn(judge))
        return begins

    async def result(self, question: Hashable, judge: Callable[[], Awaitable[V]], seconds: float) -> V:
        """Raises BusyError if there is none within `seconds`."""
        deadline = self._first_asked.setdefault(question, time.monotonic()) + self._longest_seconds
        task = self._unfinished.pop(question, None) or in_background(self._in_turn(judge))
        self.awaited.add(question)
        try:
            await asyncio.wait([task], timeout=seconds)
        finally:
            self.awaited.discard(question)
        if not task.done():
            self._unfinished[question] = task
        elif not isinstance(task.exception(), BusyError):
            self._first_asked.pop(question, None)
            return task.result()
        if time.monotonic() >= deadline:
            raise TimeoutError
        raise BusyError

    async def _in_turn(self, judge: Callable[[], Awaitable[V]]) -> V:
        async with asyncio.timeout(self._longest_seconds):
            while True:
                with suppress(TimeoutError):  # The API server queues requests too, and one can be unlucky.
                    async with self._turns, asyncio.timeout(_TURN_SECONDS):
                        return await judge()
