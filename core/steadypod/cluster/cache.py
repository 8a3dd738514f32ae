"""Two ways to ask the API server less often: keep an answer for a while, or share one among many callers."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable

from cachetools import LRUCache

from steadypod.cluster.api import ApiError

_MOST_IN_FLIGHT = 256
_PATIENCE_SECONDS = 0.25


def in_background[V](work: Coroutine[None, None, V]) -> asyncio.Task[V]:
    """A task whose callers may all have given up by the time that it fails."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return task


class ReadThrough[K: Hashable, V]:
    """A bounded cache. It keeps one request in flight for each key, and falls back on the last value."""

    def __init__(
        self, read: Callable[[K], Coroutine[None, None, V]], size: int, fresh_seconds: float
    ) -> None:
        self._read = read
        self._fresh_seconds = fresh_seconds
        self._known: LRUCache[K, tuple[float, V]] = LRUCache(size)
        self._in_flight: dict[K, asyncio.Task[V]] = {}

    async def get(self, key: K, deadline: float) -> V:
        """The value, by the deadline on the monotonic clock. Raises ApiError if there is none by then."""
        known = self._known.get(key)
        if known and time.monotonic() < known[0]:
            return known[1]
        try:
            # A read that comes too late for this caller still serves the next.
            return await asyncio.wait_for(asyncio.shield(self._start(key)), deadline - time.monotonic())
        except (ApiError, TimeoutError) as error:
            if known:
                return known[1]
            raise ApiError(0, str(error) or "the API server did not answer in time") from error

    def _start(self, key: K) -> asyncio.Task[V]:
        if key in self._in_flight:
            return self._in_flight[key]
        if len(self._in_flight) >= _MOST_IN_FLIGHT:
            raise ApiError(0, "too many look-ups are already waiting for the API server")
        expires = time.monotonic() + self._fresh_seconds

        def store(task: asyncio.Task[V]) -> None:
            del self._in_flight[key]
            if not task.cancelled() and task.exception() is None:
                self._known[key] = (expires, task.result())

        task = self._in_flight[key] = asyncio.create_task(self._read(key))
        task.add_done_callback(store)
        return task


class SharedReads[K: Hashable, V]:
    """Those who ask while a read is under way share the next one, so no answer is older than its question."""

    def __init__(self, read: Callable[[K], Coroutine[None, None, V]]) -> None:
        self._read = read
        self._under_way: dict[K, asyncio.Task[V]] = {}
        self._next: dict[K, asyncio.Task[V]] = {}

    async def get(self, key: K) -> V:
        if key not in self._next:
            self._next[key] = in_background(self._read_in_turn(key))
        return await asyncio.shield(self._next[key])

    async def _read_in_turn(self, key: K) -> V:
        if key in self._under_way:
            await asyncio.wait([self._under_way[key]], timeout=_PATIENCE_SECONDS)  # It may hang.
        this = self._under_way[key] = self._next.pop(key)
        try:
            return await self._read(key)
        finally:
            if self._under_way.get(key) is this:
                del self._under_way[key]
