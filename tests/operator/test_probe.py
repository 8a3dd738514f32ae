"""Probes of ports of this machine's loopback."""

import asyncio
import socket

import pytest

from steadypod_operator.failover.probe import Answer, KubeletLine, Prober


@pytest.fixture
def prober():
    return Prober(None, 10_000)


async def test_a_line_is_held_until_the_other_end_closes_it(prober):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = await prober.knock(listener.getsockname(), urgent=True)
        assert isinstance(line, KubeletLine)
        held = asyncio.create_task(line.hold())
        with listener.accept()[0]:
            await asyncio.sleep(2.5)
            assert (held.done(), line.is_late()) == (False, False)
        await held


async def test_a_refusal_is_an_answer_too(prober):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert await prober.knock(closed.getsockname(), urgent=False) is Answer.THERE


async def test_dropped_packets_are_no_answer(prober):
    # The kernel drops whatever finds the backlog full.
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        assert await prober.knock(full.getsockname(), urgent=True) is Answer.NONE


async def test_no_line_is_held_when_open_files_run_short():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert await Prober(None, 8).knock(listener.getsockname(), urgent=True) is Answer.THERE
