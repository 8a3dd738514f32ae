"""Work that a process repeats for as long as it lives, and how its failures are logged."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from steadypod.cluster.api import ApiError
from steadypod.kube.objects import Key
from steadypod.telemetry import log


def log_failure(message: str, error: BaseException, about: Key | None = None) -> None:
    """The cluster's failures take one line. Any other is a bug, and comes with its traceback."""
    fields = {"error": repr(error)} | ({"object": about._asdict()} if about else {})
    if isinstance(error, ApiError | OSError):
        log.warning(message, extra=fields)
    else:
        log.error(message, extra=fields, exc_info=error)


async def repeat(what: str, action: Callable[[], Awaitable[object]], seconds: float) -> NoReturn:
    """Call `action` for ever. A failure is logged when it starts or changes, not on every round."""
    last_failure = None
    while True:
        try:
            await action()
            last_failure = None
        except Exception as error:
            if repr(error) != last_failure:
                log_failure(f"Cannot {what}; will keep trying.", error)
            last_failure = repr(error)
        await asyncio.sleep(seconds)
