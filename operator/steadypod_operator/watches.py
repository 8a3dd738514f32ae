"""The watches. Of kopf's handlers only those for events are used: the others would mark users' objects."""

import contextvars
import gc
import itertools
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

import aiohttp
import kopf

from steadypod import marks
from steadypod.cluster.api import WATCH_SLACK_SECONDS, Api, Observer, api_version_of, path_of, plural_of
from steadypod.cluster.client import needs_proxy
from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.probe import LEASE_NAMESPACE
from steadypod_operator.workload_index import WorkloadIndex

# Every watch is renewed this often, which both ends a dead one and shows that a quiet one is alive.
_WATCH_SECONDS = 25
STALLED_SECONDS = 3 * _WATCH_SECONDS
RETRY_SECONDS = 2
_OPTIONAL_KINDS = ("DeploymentConfig", "Rollout")
_LEASES = Key("Lease", LEASE_NAMESPACE, "")


class Watches:
    def __init__(self, api: Api, index: WorkloadIndex, monitor: NodeMonitor) -> None:
        self._api = api
        self._monitor = monitor
        self._observers: dict[str, Observer] = dict.fromkeys(API_VERSIONS, index.see_workload) | {
            "Namespace": index.see_namespace,
            "Pod": index.see_marked_pod,
            "Node": monitor.see_node,
        }
        self._started = time.monotonic()
        required = [Key(kind, "", "") for kind in self._observers if kind not in _OPTIONAL_KINDS]
        self._required = set(map(path_of, [*required, _LEASES]))
        self._progress: dict[str, float] = {}

    def stalled(self) -> list[str]:
        now = time.monotonic()
        return sorted(
            path for path in self._required if now - self._progress.get(path, self._started) > STALLED_SECONDS
        )

    def have_started(self) -> bool:
        return self._required <= self._progress.keys()

    async def follow_leases(self) -> None:
        """Not through kopf: 5,000 nodes renew 500 times a second, and it starts a worker for each event."""
        answered = partial(self._note_progress, path_of(_LEASES))
        await self._api.follow(_LEASES, self._monitor.see_lease, seconds=_WATCH_SECONDS, on_answer=answered)

    async def run(self, on_stop: Callable[[], Awaitable[None]]) -> None:
        """Until SIGTERM, or until a watcher dies."""
        registry = kopf.OperatorRegistry()
        for kind, observer in self._observers.items():
            group, _, version = api_version_of(kind).rpartition("/")
            kopf.on.event(group, version, plural_of(kind), id=kind, registry=registry)(_handler(observer))

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            connector = aiohttp.TCPConnector(ssl=self._api.transport.tls, limit=0, force_close=True)
            session = aiohttp.ClientSession(
                connector=connector,
                middlewares=[self._send],
                trust_env=needs_proxy(self._api.transport.server),
            )
            return kopf.AiohttpSession(server=self._api.transport.server, aiohttp_session=session)

        @kopf.on.cleanup(registry=registry)
        async def cleanup(**_: Any) -> None:
            await on_stop()

        gc.freeze()  # Collections need not walk what the imports made.
        await kopf.operator(registry=registry, settings=_settings(), standalone=True, clusterwide=True)

    async def _send(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        request.headers.update(await self._api.transport.credentials())
        response = await send(request)
        if response.ok:
            self._note_progress(request.url.path)
        return response

    def _note_progress(self, path: str) -> None:
        self._progress[path] = time.monotonic()


def _handler(observer: Observer) -> Callable[..., Awaitable[None]]:
    async def handle(event: kopf.RawEvent, **_: Any) -> None:
        # A timer keeps the context in which it was set, and kopf's holds the whole event.
        contextvars.Context().run(observer, cast(Json, event["object"]), event["type"])

    return handle


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf would copy every object several times for every event, to find changes that no handler reads."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        pass

    def store(self, **_: Any) -> None:
        pass


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    settings.watching.server_timeout = _WATCH_SECONDS
    settings.watching.client_timeout = _WATCH_SECONDS + WATCH_SLACK_SECONDS
    settings.watching.connect_timeout = 3
    # Python keeps the memory that a page once took, and all kinds are listed at the same time.
    settings.watching.chunk_size = 100
    settings.watching.label_selectors["", "v1", "pods"] = marks.HANDOVER
    settings.networking.request_timeout = 30
    # Retry for as long as the liveness probe allows: a restart forgets which kubelets used to answer.
    settings.networking.error_backoffs = itertools.repeat(RETRY_SECONDS)
    settings.queueing.idle_timeout = 0.1
    return settings
