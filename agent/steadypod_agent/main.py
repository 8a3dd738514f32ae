"""The agent's process. It watches one Lease, which the operator writes, and writes nothing to the API."""

import asyncio
import gc
import signal
import sys
import time

import aiohttp
from pyroute2.netlink.exceptions import NetlinkError

from steadypod import marks, telemetry
from steadypod.chores import repeat
from steadypod.cluster.api import Api
from steadypod.cluster.transport import NoClusterError, watched_socket
from steadypod.kube.objects import Json, Key, annotations_of
from steadypod_agent import conntrack
from steadypod_agent.transport import PodTransport

_WATCH_SECONDS = 120
_RETRY_SECONDS = 2
_SWEEP_SECONDS = 0.2
_BATCH = 10
_UNUSED_ADDRESS = "192.0.2.0"


def run(namespace: str) -> None:
    telemetry.log_as_json()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Each netlink message leaves 9 kB in reference cycles, which must not pile up.
    gc.freeze()
    gc.set_threshold(300, 3, 3)
    try:
        asyncio.run(_serve(namespace))
    except NoClusterError as error:
        raise SystemExit(str(error)) from None
    except NetlinkError as error:
        raise SystemExit(f"Cannot read the conntrack table: {error}. The agent needs NET_ADMIN.") from None


async def _serve(namespace: str) -> None:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=watched_socket)
    ) as session:
        api, sweeper = Api(PodTransport(session), namespace), Sweeper()
        await conntrack.forget([_UNUSED_ADDRESS])  # Fail now, and not when a node is lost.

        async def follow() -> None:
            await api.follow(Key("Lease", namespace, marks.BULLETIN), sweeper.read, seconds=_WATCH_SECONDS)

        await asyncio.gather(
            repeat("watch the operator's bulletin", follow, _RETRY_SECONDS),
            repeat("delete conntrack entries", sweeper.sweep, _SWEEP_SECONDS),
        )


class Sweeper:
    """It sweeps again and again, since kube-proxy leads new packets to a pod until it drops the endpoint."""

    def __init__(self) -> None:
        self._addresses: list[str] = []
        self._until = 0.0
        self._news = asyncio.Event()

    def read(self, lease: Json, event: str | None) -> None:
        # One that was only listed may be of any age, and one that still holds is soon repeated.
        is_news = event in ("ADDED", "MODIFIED")
        self._addresses = annotations_of(lease).get(marks.WITHDRAWN, "").split() if is_news else []
        self._until = time.monotonic() + 1.5 * marks.BULLETIN_SECONDS
        self._news.set()

    async def sweep(self) -> None:
        while not self._current():
            self._news.clear()
            await self._news.wait()
        addresses = self._current()
        # Each address costs a search of the table, and pods may come back during a zone's worth of them.
        for start in range(0, len(addresses), _BATCH):
            batch = set(addresses[start : start + _BATCH]).intersection(self._current())
            if deleted := await conntrack.forget(batch):
                telemetry.log.info("Reset connections to pods on silent nodes.", extra={"entries": deleted})
                gc.collect()

    def _current(self) -> list[str]:
        return self._addresses if time.monotonic() < self._until else []
