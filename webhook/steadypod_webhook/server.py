"""The webhook's process."""

import asyncio
import gc
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
import uvloop

from steadypod import telemetry
from steadypod.chores import repeat
from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.installation import POLL_SECONDS, Installation
from steadypod.cluster.owners import Owners
from steadypod.cluster.transport import NoClusterError
from steadypod_webhook.app import create_app
from steadypod_webhook.callers import Callers
from steadypod_webhook.connection import Connection
from steadypod_webhook.removals import Removals
from steadypod_webhook.tls import Certificate

# The API server keeps idle connections for 90 s and never retries, so it must be the one to close them.
_KEEP_ALIVE_SECONDS = 120


@dataclass(frozen=True)
class WebhookOptions:
    host: str
    port: int
    tls_cert: Path
    tls_key: Path
    namespace: str
    metrics_port: int | None
    drain_seconds: int
    route_secret: str | None


def serve(options: WebhookOptions) -> None:
    telemetry.log_as_json()
    try:
        uvloop.run(_serve(options, Certificate(options.tls_cert, options.tls_key)))
    except NoClusterError as error:
        raise SystemExit(str(error)) from None
    except ssl.SSLError as error:
        raise SystemExit(f"{options.tls_cert} and {options.tls_key} are not a PEM pair: {error}") from None


async def _serve(options: WebhookOptions, certificate: Certificate) -> None:
    async with Api.connect() as api:
        installation = Installation(api, options.namespace)
        callers = Callers(installation, options.route_secret)
        server = uvicorn.Server(
            uvicorn.Config(
                create_app(callers, Owners(api, installation), Removals(api, installation)),
                host=options.host,
                port=options.port,
                http=Connection,
                ssl_context_factory=lambda *_: certificate.context,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_lame_duck=options.drain_seconds,
                timeout_graceful_shutdown=10,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,  # It would be slow, and show the routes' secret.
                proxy_headers=False,
                server_header=False,
                date_header=False,
            )
        )

        def health() -> str | None:
            return None if server.started and installation.loaded else "the configuration is not read yet"

        with suppress(ApiError, TimeoutError):
            await asyncio.wait_for(asyncio.gather(installation.refresh(), callers.refresh()), 2)
        chores = {
            "read the configuration": installation.refresh,
            "read the routes' secret": callers.refresh,
            "load the certificate": certificate.refresh,
        }
        tasks = [asyncio.create_task(repeat(*chore, POLL_SECONDS)) for chore in chores.items()]
        async with telemetry.serving(options.metrics_port, health):
            gc.freeze()  # Collections need not walk what the imports made.
            telemetry.log.info("Serving.", extra={"port": options.port})
            await server.serve()
        for task in tasks:
            task.cancel()
