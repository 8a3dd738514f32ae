"""steadypod's own objects in a cluster, by the names that the chart gives them."""

import asyncio
import time
from collections.abc import Callable

from steadypod import marks
from steadypod.cluster.api import Api
from steadypod.kube.objects import Json, Key, annotations_of, labels_of, name_of, uid_of
from steadypod.settings.config import Config

NAME = "steadypod"
WEBHOOK = "steadypod-webhook"
OPERATOR = "steadypod-operator"
NAME_LABEL = "app.kubernetes.io/name"
POD_REGISTRATION = Key("MutatingWebhookConfiguration", "", "00-steadypod")
"""Webhooks run in the order of their names, and this one must come before mesh injectors."""
LAST_REGISTRATION = Key("MutatingWebhookConfiguration", "", "zzzz-steadypod")
EVICTION_REGISTRATION = Key("ValidatingWebhookConfiguration", "", NAME)
POLL_SECONDS = 2


class Installation:
    """The configuration as last read. Until it has been, steadypod is paused: it may well be meant to be."""

    def __init__(self, api: Api, namespace: str, on_change: Callable[[], None] = lambda: None) -> None:
        self.namespace = namespace
        self.config_map = Key("ConfigMap", namespace, NAME)
        self.config = Config(paused=True)
        self.loaded = False
        self.unreachable_because: str | None = None
        self._api = api
        self._on_change = on_change
        self._owners: list[Json] = []

    async def refresh(self) -> None:
        found = await self._api.get(self.config_map)
        if found is None and self._owners:
            return  # It goes first in an uninstall, and that must not end the pause.
        config = Config.of(found or {}, time.time())
        self.unreachable_because = annotations_of(found or {}).get(marks.UNREACHABLE)
        if found:
            self._owners = [
                {"apiVersion": "v1", "kind": "ConfigMap", "name": name_of(found), "uid": uid_of(found)}
            ]
        changed, self.config, self.loaded = config != self.config or not self.loaded, config, True
        if changed:
            self._on_change()

    def metadata(self, name: str) -> Json:
        """For an object that steadypod creates for itself, and that must go when the chart does."""
        return {
            "name": name,
            "namespace": self.namespace,
            "labels": {NAME_LABEL: NAME},
            "ownerReferences": self._owners,
        }

    def owns(self, pod: Json) -> bool:
        return pod["metadata"]["namespace"] == self.namespace and labels_of(pod).get(NAME_LABEL) == NAME

    async def pods(self) -> list[Json]:
        return await self._api.list("Pod", self.namespace, labels=f"{NAME_LABEL}={NAME}", cached=True)

    async def registrations(self) -> list[Json]:
        keys = (EVICTION_REGISTRATION, POD_REGISTRATION, LAST_REGISTRATION)
        return list(filter(None, await asyncio.gather(*map(self._api.get, keys))))
