"""Reads as the pod's service account. The Kubernetes client would add 30 MiB on every node."""

import os
import ssl
from collections.abc import Mapping
from pathlib import Path

import aiohttp

from steadypod.cluster.transport import NoClusterError
from steadypod.kube.objects import Json

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class PodTransport:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        try:
            host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
            self.tls = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
        except (KeyError, OSError) as error:
            raise NoClusterError(f"The agent runs only in a pod with a service account: {error!r}") from None
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Older clusters' CAs do not pass.
        self.server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"

    async def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {(_ACCOUNT / 'token').read_text()}"}

    async def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str],
        body: Json | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        headers = await self.credentials()
        return await self._session.request(
            method,
            self.server + path,
            params=params,
            json=body,
            headers=headers,
            ssl=self.tls,
            timeout=timeout,
        )
