"""Probes of ports of this machine's loopback."""

import socket

from steadypod_operator.failover.probe import Answer, probe


async def test_an_open_port_answers():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert await probe(listener.getsockname()) is Answer.ACCEPTED


async def test_a_refusal_is_an_answer_too():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert await probe(closed.getsockname()) is Answer.REFUSED


async def test_dropped_packets_are_no_answer():
    # The kernel drops whatever finds the backlog full.
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        assert await probe(full.getsockname()) is Answer.NONE
