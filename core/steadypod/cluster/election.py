"""Leader election by Lease. Unlike the client library's, it can be asked before every single write."""

import asyncio
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.installation import OPERATOR, Installation
from steadypod.kube.objects import Json, Key, dig, format_micro_time
from steadypod.telemetry import log

POLL_SECONDS = 1
LEASE_SECONDS = 10
_RENEW_SECONDS = 2
# A leader stops well before its successor may start, so that its last writes have landed.
_HELD_SECONDS = 7
_REQUEST_SECONDS = 3


class Election:
    """Only this process's monotonic clock is used, so clocks need not agree."""

    def __init__(self, api: Api, installation: Installation, on_elected: Callable[[], None]) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._api = api
        self._installation = installation
        self._on_elected = on_elected
        self._key = Key("Lease", installation.namespace, OPERATOR)
        self._renewed_at = -float("inf")
        self._seen: tuple[str | None, float] = (None, 0)
        self._resigned = False

    def is_leader(self) -> bool:
        return not self._resigned and time.monotonic() < self._renewed_at + _HELD_SECONDS

    async def campaign(self) -> None:
        """One round, to be repeated every POLL_SECONDS."""
        started = time.monotonic()
        if self._resigned or not self._installation.loaded or started < self._renewed_at + _RENEW_SECONDS:
            return
        async with asyncio.timeout(_REQUEST_SECONDS):
            lease = await self._api.get(self._key)
            if not self._is_open(lease):
                self._renewed_at = -float("inf")
                return
            try:
                await self._claim(lease)
            except ApiError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                return
        was_leader, self._renewed_at = self.is_leader(), started
        if not was_leader:
            log.info("Leading.", extra={"identity": self.identity})
            self._on_elected()

    async def resign(self) -> None:
        """Let the standby take over at once."""
        self._resigned = True
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_REQUEST_SECONDS):
                lease = await self._api.get(self._key)
                if lease and dig(lease, "spec", "holderIdentity") == self.identity:
                    await self._api.patch(lease, {"spec": {"holderIdentity": None}})

    def _is_open(self, lease: Json | None) -> bool:
        if lease is None:
            # Whoever held a Lease that has been deleted may not know it yet.
            return self._seen[0] is None or self.is_leader() or self._unchanged_for("") > LEASE_SECONDS
        unchanged = self._unchanged_for(lease["metadata"]["resourceVersion"])
        return dig(lease, "spec", "holderIdentity") in (None, "", self.identity) or unchanged > LEASE_SECONDS

    def _unchanged_for(self, version: str) -> float:
        if version != self._seen[0]:
            self._seen = (version, time.monotonic())
        return time.monotonic() - self._seen[1]

    async def _claim(self, lease: Json | None) -> None:
        now = format_micro_time(time.time())
        spec = {"holderIdentity": self.identity, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
        if dig(lease, "spec", "holderIdentity") != self.identity:
            spec["acquireTime"] = now
        if lease:
            await self._api.patch(lease, {"spec": spec})
            return
        try:
            await self._api.create(
                {"kind": "Lease", "metadata": self._installation.metadata(OPERATOR), "spec": spec}
            )
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:  # Run from a kubeconfig, with no chart installed.
                await self._api.create({"kind": "Namespace", "metadata": {"name": self._key.namespace}})
            raise
