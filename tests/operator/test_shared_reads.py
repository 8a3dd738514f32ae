"""Sharing a read must never give an answer that is older than the question."""

import asyncio

from steadypod.cluster.cache import SharedReads


async def test_those_who_ask_during_a_read_share_the_next():
    begun, finish = asyncio.Queue(), asyncio.Event()

    async def read(_):
        begun.put_nowait(None)
        numbers.append(number := len(numbers))
        await finish.wait()
        return number

    numbers, shared = [], SharedReads(read)
    first = asyncio.create_task(shared.get("node"))
    await begun.get()
    later = asyncio.gather(*(shared.get("node") for _ in range(50)))
    finish.set()
    assert (await first, await later) == (0, [1] * 50)


async def test_a_read_that_hangs_holds_up_no_later_one():
    answers = [asyncio.sleep(600), asyncio.sleep(0, "fresh")]
    shared = SharedReads(lambda _: answers.pop(0))
    stuck = asyncio.create_task(shared.get("node"))
    while len(answers) == 2:
        await asyncio.sleep(0)
    assert await shared.get("node") == "fresh"
    assert not stuck.done()
