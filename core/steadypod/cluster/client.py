"""The Kubernetes client as a transport. Its typed models are slow, and drop fields they do not know."""

import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from http import HTTPStatus
from logging.handlers import BufferingHandler

import aiohttp
import yaml
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration
from requests.utils import get_environ_proxies, select_proxy

from steadypod.cluster.transport import NoClusterError, watched_socket
from steadypod.kube.objects import Json


class ClientTransport:
    def __init__(self, client: ApiClient, renew: Callable[[], Awaitable[object]] | None = None) -> None:
        self.server = str(client.configuration.host)
        self.tls = client.rest_client.ssl_context
        self._client = client
        self._renew = renew

    async def credentials(self) -> dict[str, str]:
        _, _, headers, _, _ = await self._client.param_serialize("GET", "/", auth_settings=["BearerToken"])
        return headers

    async def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str],
        body: Json | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        response = await self._send(method, path, params, body, timeout)
        if response.status == HTTPStatus.UNAUTHORIZED and self._renew:  # A kubeconfig's token has run out.
            response.release()
            await self._renew()
            return await self._send(method, path, params, body, timeout)
        return response

    async def _send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str],
        body: Json | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        _, url, headers, _, _ = await self._client.param_serialize(
            method,
            path,
            query_params=list(params.items()),
            header_params={"Content-Type": content_type},
            auth_settings=["BearerToken"],
        )
        answer = await self._client.call_api(method, url, headers, body, _request_timeout=timeout)
        response: aiohttp.ClientResponse = answer.response
        return response


@asynccontextmanager
async def connect(context: str | None, kubeconfig: str | None) -> AsyncIterator[tuple[ClientTransport, str]]:
    """Yields the namespace of the kubeconfig's context too."""
    configuration, namespace = Configuration(), "default"
    kubeconfig = kubeconfig or os.environ.get("KUBECONFIG") or None
    # Python would refuse the CA of many older clusters, which kubectl accepts.
    configuration.disable_strict_ssl_verification = True
    renew = None
    with _explained():
        if kubeconfig or context or "KUBERNETES_SERVICE_HOST" not in os.environ:
            namespace = await _load(kubeconfig, context, configuration) or namespace
            renew = partial(_load, kubeconfig, context, configuration)
        else:
            config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        client = ApiClient(configuration)
    client.user_agent = "steadypod"
    rest = client.rest_client
    connector = aiohttp.TCPConnector(limit=rest.maxsize, ssl=rest.ssl_context, socket_factory=watched_socket)
    rest.configuration.client_session_kwargs = {
        "connector": connector,
        "trust_env": needs_proxy(str(configuration.host)),
    }
    async with connector, client:
        yield ClientTransport(client, renew), namespace


async def _load(kubeconfig: str | None, context: str | None, configuration: Configuration) -> str | None:
    """Returns the context's namespace. The client only logs a credential plugin's failure, and goes on."""
    failures, log = BufferingHandler(capacity=100), logging.getLogger(config.kube_config.__name__)
    failures.setLevel(logging.ERROR)
    log.addHandler(failures)
    try:
        with _explained():
            loader = await config.load_kube_config(  # type: ignore[no-untyped-call]
                kubeconfig, context, configuration, persist_config=False
            )
    finally:
        log.removeHandler(failures)
    current = loader.current_context["context"]
    if failures.buffer:
        cause = failures.buffer[0].getMessage()
        raise NoClusterError(f"The credential plugin of user {current.get('user')} failed: {cause}")
    namespace: str | None = current.get("namespace")
    return namespace


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (config.ConfigException, yaml.YAMLError, OSError, ValueError, TypeError) as error:
        raise NoClusterError(f"Cannot find a cluster: {error}") from error


def needs_proxy(server: str) -> bool:
    """aiohttp knows no CIDR range in NO_PROXY, and consults the environment in a thread for every request."""
    return bool(select_proxy(server, get_environ_proxies(server)))
