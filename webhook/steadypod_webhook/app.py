"""The routes. Each but /healthz is POST /ROUTE/SECRET, and takes an AdmissionReview."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from starlette.types import ASGIApp, Receive, Scope, Send

from steadypod import marks
from steadypod.cluster.owners import Owners
from steadypod.kube.objects import Json
from steadypod.rules.installation.registration import Route
from steadypod_webhook import reviews
from steadypod_webhook.callers import Callers
from steadypod_webhook.mutation import mutate
from steadypod_webhook.removals import Removals

Reviewer = Callable[[Json], Awaitable[Json]]


@dataclass(frozen=True)
class _ReviewRoutes:
    """In front of FastAPI, whose routing and objects would cost a review half of what the rules do."""

    app: ASGIApp
    callers: Callers
    reviewers: Mapping[str, Reviewer]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route, _, secret = scope["path"][1:].partition("/")
        if not (reviewer := self.reviewers.get(route)):
            return await self.app(scope, receive, send)
        try:
            if scope["method"] != "POST":
                raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED)
            if not (self.callers.is_known(secret) or await self.callers.is_new(secret)):
                raise HTTPException(HTTPStatus.FORBIDDEN, "Only the API server may call this route.")
            review = await reviews.read(receive)
        except HTTPException as error:
            refusal = await http_exception_handler(Request(scope), error)
            return await refusal(scope, receive, send)
        return await reviews.answer(send, review, await reviewer(review))


async def _ping(_: Json) -> Json:
    path = f"/metadata/labels/{marks.PING.replace('/', '~1')}"
    return reviews.patching([{"op": "add", "path": path, "value": "answered"}])


def create_app(callers: Callers, owners: Owners, removals: Removals) -> ASGIApp:
    reviewers: dict[str, Reviewer] = {
        Route.MUTATE: partial(mutate, owners, False),
        Route.MUTATE_LAST: partial(mutate, owners, True),
        Route.PING: _ping,
        Route.STATUS: removals.status,
        Route.EVICT: removals.eviction,
        Route.DELETE: removals.deletion,
    }
    # Left on, its telemetry would look for OpenTelemetry providers at every request.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )

    @app.get("/healthz")
    async def health() -> Response:
        return Response("ok")

    return _ReviewRoutes(app, callers, reviewers)
