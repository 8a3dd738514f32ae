"""The routes."""

from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Request, Response

from steadypod.cluster.owners import Owners
from steadypod.rules.installation.registration import EVICTION_PATH
from steadypod_webhook import reviews
from steadypod_webhook.eviction import Evictions
from steadypod_webhook.mutation import mutate


def create_app(owners: Owners, evictions: Evictions) -> FastAPI:
    async def mutate_route(request: Request) -> Response:
        review = await reviews.read(request)
        return reviews.answer(review, await mutate(review, owners, is_last_word=False))

    async def last_word_route(request: Request) -> Response:
        review = await reviews.read(request)
        return reviews.answer(review, await mutate(review, owners, is_last_word=True))

    async def evict_route(request: Request) -> Response:
        if not evictions.is_authentic(request.path_params.get("secret", "")):
            raise HTTPException(HTTPStatus.FORBIDDEN, "Only the API server may call this route.")
        review = await reviews.read(request)
        return reviews.answer(review, await evictions.review(review))

    async def health_route(_: Request) -> Response:
        return Response("ok")

    # Plain routes skip FastAPI's dependency solving, which costs more than the rules do.
    # Left on, its telemetry would look for OpenTelemetry providers at every request.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.add_route("/mutate", mutate_route, ["POST"])
    app.add_route("/mutate-last", last_word_route, ["POST"])
    app.add_route(EVICTION_PATH + "{secret}", evict_route, ["POST"])
    app.add_route(EVICTION_PATH.rstrip("/"), evict_route, ["POST"])
    app.add_route("/healthz", health_route)
    return app
