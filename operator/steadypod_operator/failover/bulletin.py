"""Tells the node agents which addresses have just left their Services.

An agent acts for a moment on each edition. So one is published every two seconds while there is anything to
say, and an operator that dies leaves no agent resetting connections to a pod that has come back.
"""

import time
from collections.abc import Callable, Iterable
from itertools import islice

from steadypod import marks
from steadypod.cluster.api import Api
from steadypod.cluster.installation import Installation
from steadypod.kube.objects import format_micro_time
from steadypod.rules.failover.verdict import NodeState

POLL_SECONDS = 0.2
_NEWS_SECONDS = 20
"""Time for the slowest kube-proxy to drop the endpoint, until when new connections still lead to it."""
_MOST_ADDRESSES = 2000
_BYTES_A_SECOND = 4000


class Bulletin:
    def __init__(self, api: Api, installation: Installation, state_of: Callable[[str], NodeState]) -> None:
        self._api = api
        self._installation = installation
        self._state_of = state_of
        self._withdrawn: dict[tuple[str, str], float] = {}
        """When each was first heard of, by node and address."""
        self._edition, self._published_at = "", 0.0

    def add(self, withdrawn: Iterable[tuple[str, str]]) -> None:
        for each in withdrawn:
            self._withdrawn.setdefault(each, time.monotonic())

    async def publish(self) -> None:
        """If it is time to. To be repeated every POLL_SECONDS."""
        now, config = time.monotonic(), self._installation.config
        self._withdrawn = {key: at for key, at in self._withdrawn.items() if self._state_of(key[0]).is_gone}
        news = (address for (_, address), at in reversed(self._withdrawn.items()) if now < at + _NEWS_SECONDS)
        edition = " ".join(islice(news, _MOST_ADDRESSES)) if config.agent and not config.paused else ""
        # Every agent is sent every edition, so a long one is not corrected at once.
        pause = len(edition) / _BYTES_A_SECOND if edition != self._edition else marks.BULLETIN_SECONDS
        if (edition or self._edition) and now > self._published_at + min(pause, marks.BULLETIN_SECONDS):
            metadata = self._installation.metadata(marks.BULLETIN) | {
                "annotations": {marks.WITHDRAWN: edition}
            }
            spec = {"renewTime": format_micro_time(time.time())}
            await self._api.publish({"kind": "Lease", "metadata": metadata, "spec": spec})
            self._edition, self._published_at = edition, now
