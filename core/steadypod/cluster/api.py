"""The Kubernetes API as raw JSON."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import NoReturn, Self
from urllib.parse import quote

import aiohttp
import orjson

from steadypod.cluster.transport import Transport
from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key, key_of, uid_of

TIMEOUT_SECONDS = 10
WATCH_SLACK_SECONDS = 5
_PAGE = 500
_API_VERSIONS = API_VERSIONS | {
    "Lease": "coordination.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "Ingress": "networking.k8s.io/v1",
    "IngressClass": "networking.k8s.io/v1",
    **dict.fromkeys(("Gateway", "HTTPRoute", "GRPCRoute"), "gateway.networking.k8s.io/v1"),
    "TargetGroupBinding": "elbv2.k8s.aws/v1beta1",
    "Route": "route.openshift.io/v1",
    "MutatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}
_IRREGULAR_PLURALS = {"Ingress": "ingresses", "IngressClass": "ingressclasses"}

Observer = Callable[[Json, str | None], None]
"""Takes an object and its watch event's type, which is None if it was listed."""


class ApiError(Exception):
    """A request that failed. The status is 0 when no answer came."""

    def __init__(self, status: int, message: str, *, from_api_server: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.from_api_server = from_api_server
        """Whether the answer was a Status, and so not that of a pod behind the API server's proxy."""


def api_version_of(kind: str) -> str:
    return _API_VERSIONS.get(kind, "v1")


def plural_of(kind: str) -> str:
    return _IRREGULAR_PLURALS.get(kind) or f"{kind.lower()}s"


def path_of(key: Key, subresource: str = "") -> str:
    """The URL path of an object or, if the key has no name, of its collection."""
    version = api_version_of(key.kind)
    scope = f"namespaces/{quote(key.namespace, safe='')}" if key.namespace else ""
    parts = (version, scope, plural_of(key.kind), quote(key.name, safe=""), subresource)
    return ("/apis/" if "/" in version else "/api/") + "/".join(filter(None, parts))


class Api:
    def __init__(self, transport: Transport, namespace: str) -> None:
        self.transport = transport
        self.namespace = namespace
        """The namespace of the kubeconfig's context."""

    @classmethod
    @asynccontextmanager
    async def connect(cls, context: str | None = None, kubeconfig: str | None = None) -> AsyncIterator[Self]:
        """Use the kubeconfig if one is named or this is not a pod, and otherwise the service account."""
        from steadypod.cluster import client  # It takes 30 MiB, which the agent does without.

        async with client.connect(context, kubeconfig) as (transport, namespace):
            yield cls(transport, namespace)

    async def get(self, key: Key) -> Json | None:
        try:
            return _lean(await self._json("GET", path_of(key)))
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    async def list(
        self,
        kind: str,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        limit: int | None = None,
        cached: bool = False,
    ) -> list[Json]:
        """The matching objects of one namespace or of all. A kind that the cluster lacks has none.

        `cached` accepts the API server's own cache, which is indexed and may lag.
        """
        params = {
            "labelSelector": labels,
            "fieldSelector": fields,
            "limit": str(limit or _PAGE),
            "resourceVersion": "0" if cached else "",
        }
        identity = {"kind": kind, "apiVersion": api_version_of(kind)}
        items: list[Json] = []
        try:
            async for page in self._pages(path_of(Key(kind, namespace, "")), params):
                items += (_lean(item | identity) for item in page["items"] or ())
                if limit and len(items) >= limit:
                    break
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return []
        return items

    async def follow(
        self, key: Key, observe: Observer, *, seconds: int, on_answer: Callable[[], None] = lambda: None
    ) -> NoReturn:
        """Show every object and then every change, in watches of `seconds` each, until a request fails.

        A key with no name stands for the whole collection.
        """
        path = path_of(key._replace(name=""))
        params = {"fieldSelector": key.name and f"metadata.name={key.name}"}
        async for page in self._pages(path, params | {"limit": str(_PAGE)}):
            version = page["metadata"]["resourceVersion"]
            for item in page["items"] or ():
                observe(item, None)
        params |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        while True:
            since = {"resourceVersion": version}
            async with self._answer(
                "GET", path, params | since, seconds=seconds + WATCH_SLACK_SECONDS
            ) as body:
                on_answer()
                async for line in body:
                    event = orjson.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        observe(event["object"], event["type"])
            await asyncio.sleep(0.1)  # A server that is shutting down ends every watch at once.

    async def create(self, obj: Json) -> Json:
        collection = Key(obj["kind"], obj["metadata"].get("namespace", ""), "")
        return await self._json("POST", path_of(collection), body=obj)

    async def patch(self, obj: Json, changes: Json, subresource: str = "") -> Json:
        """Merge the changes into exactly this version of the object."""
        body = changes | {"metadata": changes.get("metadata", {}) | _preconditions(obj)}
        return await self._json("PATCH", path_of(key_of(obj), subresource), body=body)

    async def publish(self, obj: Json) -> None:
        """Create one of steadypod's own objects, or merge this into whichever version of it there is."""
        try:
            await self.request("PATCH", path_of(key_of(obj)), body=obj)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            await self.create(obj)

    async def delete(self, obj: Json, *, force: bool = False) -> None:
        """Delete exactly this version of the object."""
        options = {"preconditions": _preconditions(obj), "gracePeriodSeconds": 0 if force else None}
        await self.request("DELETE", path_of(key_of(obj)), body=options)

    async def evict(self, pod: Json, *, any_version: bool = False) -> None:
        """Evict this pod and no namesake; by default, exactly this version of it."""
        key = key_of(pod)
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": key.name, "namespace": key.namespace},
            "deleteOptions": {"preconditions": {"uid": uid_of(pod)} if any_version else _preconditions(pod)},
        }
        await self.request("POST", path_of(key, "eviction"), body=eviction)

    async def request(
        self, method: str, path: str, params: Mapping[str, str] | None = None, body: Json | None = None
    ) -> bytes:
        async with self._answer(method, path, params, body) as content:
            return await content.read()

    @asynccontextmanager
    async def _answer(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None = None,
        body: Json | None = None,
        seconds: float = TIMEOUT_SECONDS,
    ) -> AsyncIterator[aiohttp.StreamReader]:
        query = {name: value for name, value in (params or {}).items() if value}
        try:
            timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=3)
            async with await self.transport.send(method, path, query, body, timeout) as response:
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    message = _message_in(await response.read())
                    raise ApiError(
                        response.status,
                        message or f"{response.status} {response.reason}",
                        from_api_server=message is not None,
                    )
                yield response.content
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(
                0, f"no answer from {self.transport.server}: {str(error) or 'timed out'}"
            ) from error

    async def _pages(self, path: str, params: dict[str, str]) -> AsyncIterator[Json]:
        yield (page := await self._json("GET", path, params))
        while token := page["metadata"].get("continue"):
            yield (page := await self._json("GET", path, params | {"continue": token}))

    async def _json(
        self, method: str, path: str, params: Mapping[str, str] | None = None, body: Json | None = None
    ) -> Json:
        answer: Json = orjson.loads(await self.request(method, path, params, body))
        return answer


def _preconditions(obj: Json) -> Json:
    return {name: obj["metadata"][name] for name in ("uid", "resourceVersion")}


def _lean(obj: Json) -> Json:
    obj["metadata"].pop("managedFields", None)
    return obj


def _message_in(status: bytes) -> str | None:
    with suppress(ValueError):
        match orjson.loads(status):
            case {"kind": "Status", "message": message}:
                return str(message)
    return None
