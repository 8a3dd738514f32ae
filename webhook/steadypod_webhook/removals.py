"""Reviews of evictions and deletions: hold one for a replacement, or delay it. On any doubt it goes ahead."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from http import HTTPStatus

from cachetools import TTLCache
from prometheus_client import Counter

from steadypod import marks
from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import OPERATOR, WEBHOOK, Installation
from steadypod.cluster.loader import Loader
from steadypod.cluster.owners import Lineage, lineage_of
from steadypod.kube.objects import Json, Key, controller_uid, dig, key_of, name_of, uid_of
from steadypod.kube.pods import is_serving, node_name
from steadypod.model.context import Context
from steadypod.model.decisions import Decision
from steadypod.model.stops import stop_of
from steadypod.model.workloads import Workload
from steadypod.rules.admission.shortfall import missing_seconds
from steadypod.rules.guarded_stop import progress, requests, start
from steadypod.rules.handover import eviction
from steadypod.rules.handover.eviction import EvictionAnswer, EvictionReview
from steadypod.telemetry import log
from steadypod_webhook import reviews
from steadypod_webhook.backlog import Backlog, BusyError

EVICTIONS = Counter("steadypod_evictions", "Evictions reviewed.", ["outcome"])
DELETIONS = Counter("steadypod_deletions", "Deletions reviewed.", ["outcome"])
EVICTIONS.labels(EvictionAnswer.LET_GO)  # An alert must see its first count as an increase.
# Each is a little less than the API server waits, by the chart's registrations.
_REVIEW_SECONDS = 8
_EVICTION_SECONDS = 14
_DELETION_SECONDS = 2.7
_AWAITED_DELETION_SECONDS = 25
# How long the backlog may put a removal off.
_LATEST_EVICTION_SECONDS = 60
_LATEST_DELETION_SECONDS = 10
# Few: the API server counts each list as ten requests, and new pods must still be admitted meanwhile.
_EVICTIONS_AT_ONCE = 4
_DELETIONS_AT_ONCE = 8
_REJUDGE_SECONDS = 15
_ROUNDS = 8
_EXEMPT = EvictionReview(EvictionAnswer.EXEMPT)


class Removals:
    def __init__(self, api: Api, installation: Installation, clock: Callable[[], float] = time.time) -> None:
        self._api = api
        self._installation = installation
        self._opted_in: TTLCache[tuple[str, str | None], Key] = TTLCache(4096, 60)
        """Workloads by namespace and pods' owner. The snapshot shows whether they are still opted in."""
        self._judged_at: TTLCache[Key, float] = TTLCache(4096, _LATEST_EVICTION_SECONDS)
        self._clock = clock
        self._loader = Loader(api)
        self._executor = Executor(api, WEBHOOK)
        self._evictions: Backlog[tuple[EvictionReview, Json | None]] = Backlog(
            _LATEST_EVICTION_SECONDS, _EVICTIONS_AT_ONCE
        )
        self._deletions: Backlog[bool] = Backlog(_LATEST_DELETION_SECONDS, _DELETIONS_AT_ONCE)

    async def eviction(self, review: Json) -> Json:
        """The fields of the response, here and below."""
        began = time.monotonic()
        try:
            verdict, pod = await self._eviction_verdict(review, began + _REVIEW_SECONDS)
        except BusyError:
            EVICTIONS.labels("busy").inc()
            return _come_back(review)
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
            may_wait = self._may_wait(review, pod, review.get("options"))
            begins = may_wait and not stop_of(pod) and await self._is_delayed(review, pod)
        except BusyError:
            DELETIONS.labels("busy").inc()
            return _come_back(review, retry_seconds=1)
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

    async def _eviction_verdict(self, review: Json, deadline: float) -> tuple[EvictionReview, Json | None]:
        """With the pod, if it is to wait out a drain delay."""
        options = dig(review, "object", "deleteOptions") or {}
        operator = f"system:serviceaccount:{self._installation.namespace}:{OPERATOR}"
        is_dry = review.get("dryRun") or options.get("dryRun")
        if (
            review.get("subResource") != "eviction"
            or is_dry
            or self._installation.config.paused
            or dig(review, "userInfo", "username") == operator
        ):
            return _EXEMPT, None
        key = Key("Pod", review["namespace"], review["name"])
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                pod = await self._api.get(key)
                if pod is None or dig(options, "preconditions", "uid") not in (None, uid_of(pod)):
                    return _EXEMPT, None
                may_wait = self._may_wait(review, pod, options)
                if stop_of(pod):
                    return _EXEMPT, pod if may_wait else None
                if not (workload := await self._workload_of(pod)):
                    return _EXEMPT, None
        except (ApiError, TimeoutError) as error:
            if key in self._judged_at:  # So it had opted in a moment ago.
                raise BusyError from error
            raise
        is_held, now = eviction.is_held(pod, self._clock()), time.monotonic()
        if (
            is_held
            and self._evictions.is_full
            and now < self._judged_at.get(key, -math.inf) + _REJUDGE_SECONDS
        ):
            raise BusyError  # The operator evicts it once it is replaced, so the others can go first.
        self._judged_at[key] = now
        judge = partial(self._judge_eviction, pod, workload, may_wait=may_wait)
        try:
            return await self._evictions.result((uid_of(pod), may_wait), judge, deadline - time.monotonic())
        except (ApiError, TimeoutError) as error:
            if is_held:  # One failed read must not undo a handover.
                raise BusyError from error
            raise

    async def _judge_eviction(
        self, pod: Json, workload: Key, *, may_wait: bool
    ) -> tuple[EvictionReview, Json | None]:
        verdict = _EXEMPT
        beside: list[Json] | None = None
        async for current in self._versions_of(pod):
            if stop_of(current):
                return verdict, current if may_wait else None
            config = self._installation.config
            if not is_serving(current) or not (
                snapshot := await self._loader.load(workload, config, current)
            ):
                break
            if beside is None and not snapshot.node_of(current).draining:
                beside = await self._loader.pods_on(node_name(current), marks.HANDOVER)
            if not snapshot.settings.enabled:
                self._opted_in.pop((workload.namespace, controller_uid(pod)), None)
                self._judged_at.pop(key_of(pod), None)
            verdict = eviction.review(snapshot, current, self._clock(), beside or ())
            if not await self._record(verdict.decision) or verdict.answer is EvictionAnswer.STAMP_FIRST:
                continue
            if verdict.answer is EvictionAnswer.HELD or not may_wait:
                return verdict, None
            delay = start.begin(snapshot, current, self._clock(), evicted=True, awaited=True)
            if delay and (uid_of(pod), may_wait) not in self._evictions.awaited:
                raise BusyError  # The evictor was told no, and a delay ends in a deletion.
            if not delay or (await self._record(delay) and delay.dry_run):
                return verdict, None
        return _EXEMPT, None

    async def _is_delayed(self, review: Json, pod: Json) -> bool:
        if not is_serving(pod):
            return False
        deadline = time.monotonic() + _DELETION_SECONDS
        async with asyncio.timeout(_DELETION_SECONDS):
            lineage = await lineage_of(self._api, pod)  # A restart may follow the opt-in at once.
        context = self._context_of(pod, lineage)
        if not (context.settings.enabled and missing_seconds(pod, context, has_peers=True)):
            return False
        judge = partial(self._begin_delay, pod, lineage, awaited=not requests.is_from_a_controller(review))
        is_likely = context.workload and context.workload.replicas and not context.settings.dry_run
        comes_again = requests.will_be_repeated(review, lineage.revision)
        if is_likely and comes_again and self._deletions.begin(uid_of(pod), judge):
            return True  # Its worker need not wait. Should there be no delay, the next attempt goes through.
        return await self._deletions.result(uid_of(pod), judge, deadline - time.monotonic())

    async def _begin_delay(self, pod: Json, lineage: Lineage, *, awaited: bool) -> bool:
        """Each round trip here can hold one of the controller's five workers."""
        async for current in self._versions_of(pod):
            if stop_of(current):
                return True
            snapshot = await self._loader.around(
                lineage, self._installation.config, current, other_nodes=False
            )
            delay = snapshot and start.begin(snapshot, current, self._clock(), evicted=False, awaited=awaited)
            if not delay or await self._record(delay, in_haste=True):
                return bool(delay and not delay.dry_run)
        return False

    async def _versions_of(self, pod: Json) -> AsyncIterator[Json]:
        """The pod, read afresh for each further round of a judgement, until it is gone."""
        yield pod
        for _ in range(_ROUNDS):
            current = await self._api.get(key_of(pod))
            if current is None or uid_of(current) != uid_of(pod):
                return
            yield current
        raise RuntimeError(f"the removal of {name_of(pod)} could not be recorded")

    async def _workload_of(self, pod: Json) -> Key | None:
        """None if the pod does not serve or has not opted in. Such a pod never waits in a backlog."""
        if not is_serving(pod):
            return None
        if (key := self._opted_in.get(owner := (key_of(pod).namespace, controller_uid(pod)))) is None:
            context = self._context_of(pod, await lineage_of(self._api, pod))
            if context.workload is None or not context.settings.enabled:
                return None
            key = self._opted_in[owner] = context.workload.key
        return key

    def _context_of(self, pod: Json, lineage: Lineage) -> Context:
        config, workload = (
            self._installation.config,
            Workload.of(lineage.workload) if lineage.workload else None,
        )
        return Context.of(config, workload, config.namespace_level(lineage.namespace), pod)

    async def _record(self, decision: Decision | None, *, in_haste: bool = False) -> bool:
        """False if the pod has changed meanwhile. What is not on the pod would have no deadline."""
        written = await self._executor.run(filter(None, [decision]), in_haste=in_haste)
        if written in (WriteOutcome.FAILED, WriteOutcome.REFUSED):
            raise RuntimeError(f"cannot write: {decision and decision.message}")
        return written is not WriteOutcome.STALE


def _come_back(review: Json, retry_seconds: int | None = None) -> Json:
    message = f"steadypod is still judging the removal of pod {review['name']}; ask again"
    return reviews.refusal(HTTPStatus.TOO_MANY_REQUESTS, message, retry_seconds)
