"""Telling the API server from other callers. It shows no credentials, but only it knows the secret path."""

import hmac
import time
from functools import partial

from steadypod.cluster.api import ApiError
from steadypod.cluster.cache import ReadThrough
from steadypod.cluster.installation import Installation
from steadypod.rules.installation.registration import secrets_in

# A stranger's guesses cause no more reads than this allows.
_REREAD_SECONDS = 0.25
_WAIT_SECONDS = 0.4


class Callers:
    def __init__(self, installation: Installation, fixed_secret: str | None) -> None:
        self._installation = installation
        self._fixed = {fixed_secret.encode()} if fixed_secret else set()
        self._secrets = self._fixed
        self._rereads = ReadThrough(self._reread, 1, _REREAD_SECONDS)

    async def refresh(self) -> None:
        found = await self._installation.registrations()
        self._secrets = self._fixed | {secret.encode() for each in found for secret in secrets_in(each)}

    def is_known(self, secret: str) -> bool:
        given = secret.encode(errors="replace")
        return any(map(partial(hmac.compare_digest, given), self._secrets))

    async def is_new(self, secret: str) -> bool:
        """The API server uses a new secret at once, and must not be refused until our next regular read."""
        try:
            await self._rereads.get(None, time.monotonic() + _WAIT_SECONDS)
        except ApiError:
            return False
        return self.is_known(secret)

    async def _reread(self, _: None) -> None:
        await self.refresh()
