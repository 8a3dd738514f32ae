"""Reviews of evictions and deletions: hold one for a replacement, or delay it. On any doubt it goes ahead."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from prometheus_client import Counter

from steadypod import marks
from steadypod.cluster.api import Api
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import OPERATOR, WEBHOOK, Installation
from steadypod.cluster.loader import Loader
from steadypod.cluster.owners import Owners
from steadypod.kube.objects import Json, Key, dig, key_of, name_of, uid_of
from steadypod.kube.pods import is_serving, node_name
from steadypod.model.context import Context
from steadypod.model.decisions import Decision
from steadypod.model.snapshot import Snapshot
from steadypod.model.stops import stop_of
from steadypod.rules.admission.shortfall import missing_seconds
from steadypod.rules.guarded_stop import progress, requests, start
from steadypod.rules.handover import eviction
from steadypod.rules.handover.eviction import EvictionAnswer, EvictionReview
from steadypod.telemetry import log
from steadypod_webhook import reviews

EVICTIONS = Counter("steadypod_evictions", "Evictions reviewed.", ["outcome"])
DELETIONS = Counter("steadypod_deletions", "Deletions reviewed.", ["outcome"])
# Each is a little less than the API server waits, by the chart's registrations.
_REVIEW_SECONDS = 8
_EVICTION_SECONDS = 14
_DELETION_SECONDS = 2.7
_AWAITED_DELETION_SECONDS = 25
_ROUNDS = 8
# A node drain asks for all of its pods at once, and new pods must still be admitted meanwhile.
_AT_ONCE = 8
_EXEMPT = EvictionReview(EvictionAnswer.EXEMPT)


class Removals:
    def __init__(self, api: Api, installation: Installation, clock: Callable[[], float] = time.time) -> None:
        self._api = api
        self._installation = installation
        # Never from a cache: a restart may follow the opt-in at once.
        self._owners = Owners(api, installation, fresh_seconds=0)
        self._clock = clock
        self._loader = Loader(api)
        self._executor = Executor(api, WEBHOOK)
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def eviction(self, review: Json) -> Json:
        """The fields of the response, here and below."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(_REVIEW_SECONDS):
                verdict, pod = await self._judge_eviction(review)
        except Exception:
            EVICTIONS.labels("fault").inc()
            log.exception("Letting an eviction go ahead, as it could not be judged.")
            return {}
        EVICTIONS.labels(verdict.answer).inc()
        if verdict.answer is EvictionAnswer.HELD and verdict.decision:
            return reviews.refusal(HTTPStatus.TOO_MANY_REQUESTS, verdict.decision.message)
        return await self._wait_out(pod, began + _EVICTION_SECONDS - time.monotonic()) if pod else {}

    async def deletion(self, review: Json) -> Json:
        pod, by_controller = review.get("oldObject") or {}, requests.is_from_a_controller(review)
        try:
            async with asyncio.timeout(_DELETION_SECONDS):
                may_wait = self._may_wait(review, pod, review.get("options"))
                begins = may_wait and not stop_of(pod) and await self._delay(pod, awaited=not by_controller)
        except Exception:
            DELETIONS.labels("fault").inc()
            log.exception("Letting a deletion go ahead, as it could not be judged.")
            return {}
        if not (begins or (may_wait and self._seconds_left(pod) > 0)):
            DELETIONS.labels("allowed").inc()
            return {}
        DELETIONS.labels("delayed").inc()
        if by_controller:  # It takes NotFound for success, and its worker goes on to other workloads.
            return reviews.refusal(
                HTTPStatus.NOT_FOUND, f"steadypod is taking pod {name_of(pod)} out of service"
            )
        # The pod has just changed, so the API server asks again, and then gives the webhook time to wait.
        return {} if begins else await self._wait_out(pod, _AWAITED_DELETION_SECONDS, retry=True)

    async def status(self, review: Json) -> Json:
        paused = self._installation.config.paused
        patch = (
            [] if paused else progress.keep_not_ready(review["object"], review["oldObject"], self._clock())
        )
        return reviews.patching(patch) if patch else {}

    def _may_wait(self, review: Json, pod: Json, options: Json | None) -> bool:
        return not self._installation.config.paused and requests.may_be_delayed(review, pod, options or {})

    def _seconds_left(self, pod: Json) -> float:
        stop = stop_of(pod)
        return stop.seconds_left(self._clock()) if stop else 0

    async def _wait_out(self, pod: Json, longest: float, *, retry: bool = False) -> Json:
        """Keep the call open until the pod's deadline, or have the caller come back."""
        left = self._seconds_left(pod)
        if left <= longest:
            await asyncio.sleep(left)
            return {}
        message = f"steadypod has taken pod {name_of(pod)} out of service, and deletes it in {left:.0f} s"
        # kubectl and other Go clients wait as told. Evictors retry by themselves.
        return reviews.refusal(
            HTTPStatus.TOO_MANY_REQUESTS, message, math.ceil(left - longest) if retry else None
        )

    async def _judge_eviction(self, review: Json) -> tuple[EvictionReview, Json | None]:
        """With the pod, if it is to wait out a drain delay."""
        options = dig(review, "object", "deleteOptions") or {}
        operator = f"system:serviceaccount:{self._installation.namespace}:{OPERATOR}"
        is_dry = review.get("dryRun") or options.get("dryRun")
        if (
            review.get("subResource") != "eviction"
            or is_dry
            or dig(review, "userInfo", "username") == operator
        ):
            return _EXEMPT, None
        key, verdict = Key("Pod", review["namespace"], review["name"]), _EXEMPT
        beside: list[Json] | None = None
        for _ in range(_ROUNDS):
            pod = await self._api.get(key)
            if pod is None or dig(options, "preconditions", "uid") not in (None, uid_of(pod)):
                return _EXEMPT, None
            may_wait = self._may_wait(review, pod, options)
            if stop_of(pod):
                return verdict, pod if may_wait else None
            if (snapshot := await self._snapshot(pod)) is None:
                return _EXEMPT, None
            if beside is None and not snapshot.node_of(pod).draining:
                beside = await self._loader.pods_on(node_name(pod), marks.HANDOVER)
            verdict = eviction.review(snapshot, pod, self._clock(), beside or ())
            if not await self._record(verdict.decision) or verdict.answer is EvictionAnswer.STAMP_FIRST:
                continue
            if verdict.answer is EvictionAnswer.HELD or not may_wait:
                return verdict, None
            if not (delay := start.begin(snapshot, pod, self._clock(), evicted=True, awaited=True)):
                return verdict, None
            if await self._record(delay) and delay.dry_run:
                return verdict, None
        raise RuntimeError(f"the eviction of {key.namespace}/{key.name} could not be recorded")

    async def _delay(self, pod: Json, *, awaited: bool) -> bool:
        """Whether a delay has begun."""
        current: Json | None = pod
        for _ in range(_ROUNDS):
            if current is None or uid_of(current) != uid_of(pod):
                return False
            if stop_of(current):
                return True
            snapshot = await self._snapshot(current, partial(missing_seconds, pod, has_peers=True))
            delay = snapshot and start.begin(snapshot, current, self._clock(), evicted=False, awaited=awaited)
            if not delay or await self._record(delay):
                return bool(delay and not delay.dry_run)
            current = await self._api.get(key_of(pod))
        raise RuntimeError(f"the deletion of {name_of(pod)} could not be recorded")

    async def _snapshot(self, pod: Json, matters: Callable[[Context], object] = bool) -> Snapshot | None:
        """None unless the pod serves and has opted in."""
        if not is_serving(pod):
            return None
        context = await self._owners.context_of(pod, key_of(pod).namespace, _REVIEW_SECONDS)
        if context.workload is None or not context.settings.enabled or not matters(context):
            return None
        async with self._turns:
            return await self._loader.load(context.workload.key, self._installation.config, removing=pod)

    async def _record(self, decision: Decision | None) -> bool:
        """False if the pod has changed meanwhile. What is not on the pod would have no deadline."""
        written = await self._executor.run(filter(None, [decision]))
        if written in (WriteOutcome.FAILED, WriteOutcome.REFUSED):
            raise RuntimeError(f"cannot write: {decision and decision.message}")
        return written is not WriteOutcome.STALE
