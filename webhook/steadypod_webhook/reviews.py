"""AdmissionReviews on the wire, read and written as bytes: a model would halve the throughput."""

from binascii import b2a_base64
from http import HTTPStatus

import orjson
from fastapi import HTTPException
from starlette.types import Receive, Send

from steadypod.kube.objects import Json

LARGEST_BODY = 8 << 20
"""An object can be 3 MiB, and a review can hold two."""
_ENVELOPE = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}


async def read(receive: Receive) -> Json:
    """The review's `request`, or a 4xx for anything else."""
    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        more = message.get("more_body", False)
        if size > LARGEST_BODY:
            raise HTTPException(413, f"The body is larger than {LARGEST_BODY >> 20} MiB.")
    try:
        body = orjson.loads(b"".join(chunks))
    except orjson.JSONDecodeError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"The body is not usable JSON: {error}") from None
    match body:
        case {"kind": "AdmissionReview", "request": {"uid": str()} as review}:
            return review  # type: ignore[no-any-return]
    raise HTTPException(HTTPStatus.BAD_REQUEST, "The body is not an AdmissionReview with a request.uid.")


async def answer(send: Send, review: Json, fields: Json) -> None:
    """Allow the request, unless `fields` say otherwise."""
    response = {"uid": review["uid"], "allowed": True} | fields
    body = orjson.dumps(_ENVELOPE | {"response": response})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def patching(patch: list[Json]) -> Json:
    return {"patchType": "JSONPatch", "patch": b2a_base64(orjson.dumps(patch), newline=False).decode()}


def refusal(code: HTTPStatus, message: str, retry_in: int | None = None) -> Json:
    status = {"code": code, "reason": code.phrase.replace(" ", ""), "message": message}
    return {
        "allowed": False,
        "status": status | ({"details": {"retryAfterSeconds": retry_in}} if retry_in else {}),
    }
