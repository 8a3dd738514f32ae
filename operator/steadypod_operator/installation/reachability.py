"""Whether the API server can call the webhook. If not, everything looks well and nothing is protected."""

import asyncio
import re

import orjson
from prometheus_client import Gauge

from steadypod import marks
from steadypod.cluster.api import Api, ApiError, path_of
from steadypod.cluster.installation import Installation
from steadypod.cluster.transport import NoClusterError
from steadypod.kube.objects import labels_of
from steadypod.telemetry import log

UNREACHABLE = Gauge("steadypod_webhook_unreachable", "1 in the leader while the API server cannot call it.")
POLL_SECONDS = 5
# One failure can be a replica's restart.
_FAILURES = 2
_CAUSES = {
    "no endpoints": "no webhook pod is ready; describe its pods",
    "x509|tls|certificate": "it does not trust the webhook's certificate; read the operator's log",
    "Address is not allowed|no route to host|unreachable": (
        "it has no route to pods, as on EKS with an overlay network; set the chart value webhook.hostNetwork"
    ),
    "deadline|[Tt]imeout": (
        "its calls time out, so a firewall or NetworkPolicy probably drops them; "
        "open the webhook's port, or set the chart value webhook.port or webhook.hostNetwork"
    ),
    "refused": "its calls are refused; see that a webhook pod is ready, and that no firewall rejects them",
}


async def trouble(api: Api, installation: Installation) -> str | None:
    """Makes a dry run, which the API server has to send to the webhook. Raises if it cannot tell."""
    change = {"metadata": {"labels": {marks.PING: "asked"}}}
    try:
        answer = await api.request("PATCH", path_of(installation.config_map), {"dryRun": "All"}, change)
    except ApiError as error:
        if "ping.steadypod.dev" not in str(error):
            raise
        # The error's own text holds the routes' secret, and its URL the word "timeout".
        said = re.sub(r'"https://.*?"', "", str(error))
        causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, said))
        return f"the API server cannot call the webhook: {next(causes, 'see its log for the reason')}"
    if labels_of(orjson.loads(answer)).get(marks.PING) != "answered":
        return "the webhook is not registered with the API server; apply the chart again"
    return None


class Reachability:
    def __init__(self, api: Api, installation: Installation) -> None:
        self._api = api
        self._installation = installation
        self._failures = 0

    @property
    def is_lost(self) -> bool:
        return self._failures >= _FAILURES

    async def check(self) -> None:
        """Leaves the answer on the ConfigMap, for `steadypod status`."""
        found = await trouble(self._api, self._installation)
        self._failures = self._failures + 1 if found else 0
        if found and not self.is_lost:
            return
        if found != self._installation.unreachable_because:
            if found:
                log.error(f"Nothing is protected, as {found}.")
            change = {"metadata": {"annotations": {marks.UNREACHABLE: found}}}
            await self._api.request("PATCH", path_of(self._installation.config_map), body=change)


def verify(namespace: str) -> None:
    """For `helm test`."""

    async def ask() -> str | None:
        async with Api.connect() as api:
            return await trouble(api, Installation(api, namespace))

    try:
        found = asyncio.run(ask())
    except (NoClusterError, ApiError) as error:
        raise SystemExit(f"Cannot verify: {error}") from None
    if found:
        raise SystemExit(f"Nothing is protected, as {found}.")
    print("The API server reaches the webhook.")
