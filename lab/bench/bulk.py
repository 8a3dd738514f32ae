"""Many requests to the API server at once, at less cost to the machine than `lab.api` has."""

from collections.abc import Iterable

import aiohttp
import orjson
import uvloop

from lab.api import Api, ApiError, Object, credentials
from steadypod_cli import concurrency


def session(api: Api) -> aiohttp.ClientSession:
    server, tls, headers = credentials(api.kubeconfig)
    return aiohttp.ClientSession(server, connector=aiohttp.TCPConnector(ssl=tls), headers=headers)


async def send(http: aiohttp.ClientSession, method: str, path: str, body: Object) -> Object:
    headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
    async with http.request(method, path, data=orjson.dumps(body), headers=headers) as response:
        if not response.ok:
            raise ApiError(response.status, await response.text())
        return dict(orjson.loads(await response.read()))


def create(api: Api, manifests: Iterable[Object]) -> list[str]:
    """Create the objects, each in its own namespace or else in `api`'s. Returns their UIDs, in order."""

    async def post(http: aiohttp.ClientSession, manifest: Object) -> str:
        path = api.within(manifest["metadata"].get("namespace", api.namespace)).path(manifest["kind"])
        return str((await send(http, "POST", path, manifest))["metadata"]["uid"])

    async def post_all() -> list[str]:
        async with session(api) as http:
            return await concurrency.each(post(http, manifest) for manifest in manifests)

    return uvloop.run(post_all())
