"""POST /evict/SECRET: hold an eviction until the pod's replacement serves. On any doubt it goes ahead."""

import asyncio
import hmac
import time
from collections.abc import Callable
from http import HTTPStatus

from prometheus_client import Counter

from steadypod.cluster.api import Api
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import EVICTION_REGISTRATION, OPERATOR, WEBHOOK, Installation
from steadypod.cluster.loader import Loader
from steadypod.cluster.owners import Owners
from steadypod.kube.objects import Json, Key, dig, uid_of
from steadypod.kube.pods import is_serving
from steadypod.rules.handover import eviction
from steadypod.rules.handover.eviction import EvictionAnswer, EvictionReview
from steadypod.rules.installation.registration import eviction_secret
from steadypod.telemetry import log

EVICTIONS = Counter("steadypod_evictions", "Evictions reviewed.", ["outcome"])
# The API server waits 10 s.
_REVIEW_SECONDS = 8
_ROUNDS = 8
# A drain asks for all of a node's pods at once, and new pods must still be admitted meanwhile.
_AT_ONCE = 8
_EXEMPT = EvictionReview(EvictionAnswer.EXEMPT)


class Evictions:
    def __init__(
        self, api: Api, installation: Installation, owners: Owners, clock: Callable[[], float] = time.time
    ) -> None:
        self._api = api
        self._installation = installation
        self._owners = owners
        self._clock = clock
        self._loader = Loader(api)
        self._executor = Executor(api, WEBHOOK)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._secret: str | None = None

    async def refresh_secret(self) -> None:
        self._secret = eviction_secret(await self._api.get(EVICTION_REGISTRATION) or {})

    def is_authentic(self, secret: str) -> bool:
        return bool(self._secret) and hmac.compare_digest(secret.encode(), str(self._secret).encode())

    async def review(self, review: Json) -> Json:
        """The fields of the response."""
        try:
            async with asyncio.timeout(_REVIEW_SECONDS):
                verdict = _EXEMPT if self._is_never_held(review) else await self._judge(review)
        except Exception:
            EVICTIONS.labels("fault").inc()
            log.exception("Letting an eviction go ahead, as it could not be judged.")
            return {}
        EVICTIONS.labels(verdict.answer).inc()
        if verdict.answer is not EvictionAnswer.HELD or verdict.decision is None:
            return {}
        status = {"code": HTTPStatus.TOO_MANY_REQUESTS, "reason": "TooManyRequests"}
        return {"allowed": False, "status": status | {"message": verdict.decision.message}}

    def _is_never_held(self, review: Json) -> bool:
        operator = f"system:serviceaccount:{self._installation.namespace}:{OPERATOR}"
        return bool(
            review.get("subResource") != "eviction"
            or review.get("dryRun")
            or dig(review, "object", "deleteOptions", "dryRun")
            or dig(review, "userInfo", "username") == operator
        )

    async def _judge(self, review: Json) -> EvictionReview:
        key = Key("Pod", review["namespace"], review["name"])
        meant = dig(review, "object", "deleteOptions", "preconditions", "uid")
        for _ in range(_ROUNDS):
            pod = await self._api.get(key)
            if pod is None or not is_serving(pod) or meant not in (None, uid_of(pod)):
                return _EXEMPT
            context = await self._owners.context_of(pod, key.namespace, _REVIEW_SECONDS)
            if context.workload is None or not context.settings.enabled:
                return _EXEMPT
            async with self._turns:
                snapshot = await self._loader.load(
                    context.workload.key, self._installation.config, evicting=pod
                )
            verdict = eviction.review(snapshot, pod, self._clock()) if snapshot else _EXEMPT
            written = await self._executor.run(filter(None, [verdict.decision]))
            if written in (WriteOutcome.FAILED, WriteOutcome.REFUSED):
                break  # A hold that is not on the pod would have no deadline.
            if written is not WriteOutcome.STALE and verdict.answer is not EvictionAnswer.STAMP_FIRST:
                return verdict
        raise RuntimeError(f"the handover of {key.namespace}/{key.name} could not be recorded")
