"""Sends requests at a steady rate and counts those that fail: `python -m steadypod_cli.load URL`.

Requests leave on a clock, whatever became of earlier ones, so a slow failure hides nothing. None that a
server has read is retried. The output is one JSON object a line, which `Report.parse` reads back.
"""

import argparse
import asyncio
import json
import math
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from steadypod_cli.load import Client
from steadypod_cli.load.target import UNIQUE_PORTS, Target

if TYPE_CHECKING:
    from steadypod_cli.load.grpc_target import GrpcTarget


async def _every(interval: float, action: Callable[[], object]) -> None:
    """Call `action` on a clock. Beats missed in a stall are dropped, not made up for in a burst."""
    due = time.monotonic()
    while True:
        action()
        due = max(due + interval, time.monotonic())
        await asyncio.sleep(due - time.monotonic())


def _emit(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


def _grpc() -> type[GrpcTarget]:
    from steadypod_cli.load.grpc_target import GrpcTarget  # It takes 20 MiB.

    return GrpcTarget


async def generate(options: argparse.Namespace) -> None:
    kind = _grpc() if options.url.scheme == "grpc" else Target
    target = kind(options.url, options.connections, options.timeout)
    sent = dict.fromkeys(options.clients, 0)
    failed = dict.fromkeys(options.clients, 0)

    async def attempt(client: Client) -> None:
        if failure := await target.attempt(client):
            failed[client] += 1
            _emit("failure", **asdict(failure))
        sent[client] += 1

    def emit_totals(final: bool = False) -> None:
        _emit("totals", time=time.time(), sent=sent, failed=failed, final=final)

    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)

    # A new Service works only a moment after its pods are ready, which is no disruption's fault.
    patience = loop.time() + options.wait
    while loop.time() < patience and not stop.is_set() and await target.attempt(Client.NEW):
        await asyncio.sleep(0.1)

    loop.call_later(options.duration, stop.set)
    async with asyncio.TaskGroup() as tasks:  # Leaving it waits for the requests still in flight.
        clocks = [
            tasks.create_task(_every(1, emit_totals)),
            tasks.create_task(
                _every(1 / options.rate, lambda: [tasks.create_task(attempt(c)) for c in sent])
            ),
        ]
        await stop.wait()
        for clock in clocks:
            clock.cancel()
    await target.close()
    emit_totals(final=True)


def _http_url(text: str) -> SplitResult:
    url = urlsplit(text)
    if url.scheme not in ("http", "https", "grpc") or not url.hostname or url.port == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not an http://, https:// or grpc:// URL")
    return url


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return float(text)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m steadypod_cli.load", description=__doc__)
    add = parser.add_argument
    add("url", type=_http_url)
    add("--rate", type=_positive, default=50, help="requests a second from each kind of client (50)")
    add("--duration", type=_positive, default=60, help="seconds to run, unless SIGTERM comes first (60)")
    add("--timeout", type=_positive, default=1, help="seconds after which a request has failed (1)")
    add("--wait", type=_positive, default=0, help="seconds to wait for a first success before counting (0)")
    add("--connections", type=int, default=8, help="connections that the kept-alive client holds (8)")
    add("--clients", type=Client, nargs="+", choices=list(Client), default=[Client.NEW, Client.KEPT_ALIVE])
    options = parser.parse_args(arguments)
    if options.connections < 1:
        parser.error("--connections must be at least 1")
    if Client.UNIQUE_PORT in options.clients and options.rate * options.duration > len(UNIQUE_PORTS):
        parser.error(f"{Client.UNIQUE_PORT} has only {len(UNIQUE_PORTS)} ports: lower --rate or --duration")
    asyncio.run(generate(options))


if __name__ == "__main__":
    main()
