"""How requests reach the API server."""

import socket
import ssl
import sys
from collections.abc import Mapping
from typing import Protocol

import aiohttp

from steadypod.kube.objects import Json


class NoClusterError(Exception):
    """There is no usable kubeconfig or service account."""


class Transport(Protocol):
    server: str
    tls: ssl.SSLContext

    async def credentials(self) -> dict[str, str]:
        """The headers that authenticate a request now. A service account's token changes."""

    async def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str],
        body: Json | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse: ...


def watched_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """One that breaks within seconds of an API server's loss, where a watch would wait out its timeout."""
    connection = socket.socket(*address[:3])
    if sys.platform == "linux":
        keep_alive(connection, idle_seconds=2, probes=4)
    return connection


def keep_alive(connection: socket.socket, *, idle_seconds: int, probes: int) -> None:
    """Have the kernel probe it every second once it is idle, and break it when that many go unanswered."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, idle_seconds)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, probes)
