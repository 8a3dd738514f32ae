"""Many requests, without flooding the API server."""

import asyncio
from collections.abc import Awaitable, Iterable

_AT_ONCE = 8


async def each[T](requests: Iterable[Awaitable[T]]) -> list[T]:
    """Await them a few at a time, starting no more once one has failed."""
    results: dict[int, T] = {}
    queue = enumerate(requests)

    async def work() -> None:
        for index, request in queue:
            results[index] = await request

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(_AT_ONCE):
                workers.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in sorted(results)]
