"""How requests reach the API server."""

import ssl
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
