"""AdmissionReviews on the wire, read and written as bytes: a model would halve the throughput."""

from http import HTTPStatus

import orjson
from fastapi import HTTPException, Request, Response

from steadypod.kube.objects import Json

LARGEST_BODY = 8 << 20
"""An object can be 3 MiB, and a review can hold two."""
_ENVELOPE = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}


async def read(request: Request) -> Json:
    """The review's `request`, or a 4xx for anything else."""
    chunks, size, more = [], 0, True
    while more:
        message = await request.receive()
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


def answer(review: Json, fields: Json) -> Response:
    """Allow the request, unless `fields` say otherwise."""
    response = {"uid": review["uid"], "allowed": True} | fields
    return Response(orjson.dumps(_ENVELOPE | {"response": response}), media_type="application/json")
