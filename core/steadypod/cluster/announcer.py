"""Posts Events, each once, and off the path of the writes: the store of Events may be slow or down."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from cachetools import TTLCache

from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.events import event_for, fingerprint
from steadypod.model.decisions import Decision
from steadypod.telemetry import log

# Just over the API server's default lifetime of an Event: what still holds then is said again.
_REMEMBER_SECONDS = 65 * 60
_MOST_PENDING = 1000
# The rest of the client's connections are kept for reads and writes.
_AT_ONCE = 8
# It exists already, or a quota or the namespace's deletion means that it never will.
_FINAL = (HTTPStatus.CONFLICT, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class Announcer:
    def __init__(self, api: Api, component: str, may_write: Callable[[], bool]) -> None:
        self._api = api
        self._component = component
        self._may_write = may_write
        self._said: TTLCache[str, bool] = TTLCache(20_000, _REMEMBER_SECONDS)
        self._pending: set[asyncio.Task[bool]] = set()
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def is_news(self, decision: Decision) -> bool:
        return fingerprint(decision) not in self._said

    def post_soon(self, decision: Decision) -> list[asyncio.Task[bool]]:
        """Returns the task, if one was needed and there was room for it."""
        if not self.is_news(decision) or len(self._pending) >= _MOST_PENDING:
            return []
        self._said[fingerprint(decision)] = True
        task = asyncio.create_task(self.post(decision))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        return [task]

    async def post(self, decision: Decision) -> bool:
        """False if it is worth another try."""
        async with self._turns:
            said = self._may_write() and await self._create(decision)
        if said:
            self._said[fingerprint(decision)] = True
        else:
            self._said.pop(fingerprint(decision), None)
        return said

    async def _create(self, decision: Decision) -> bool:
        try:
            if decision.subject:
                await self._api.create(event_for(decision, decision.subject, self._component))
        except ApiError as error:
            if error.status not in _FINAL:
                log.warning("Cannot post an Event.", extra={"reason": decision.reason, "error": str(error)})
                return False
        return True
