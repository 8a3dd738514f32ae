"""Carries out a plan."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus

from steadypod.cluster.api import Api, ApiError, path_of
from steadypod.kube.objects import Json, format_time, is_terminating, name_of, uid_of
from steadypod.kube.pods import is_dead, is_ready, is_serving
from steadypod.kube.selectors import as_query
from steadypod.model.stops import stop_of
from steadypod.model.workloads import selector_of
from steadypod_cli.drill import advice, exits
from steadypod_cli.drill.load_pod import POLL_SECONDS, LoadPod
from steadypod_cli.drill.plan import DrillPlan
from steadypod_cli.drill.result import Phase, PodEvent, Result

# Long enough for a request to time out, and for the next totals to count it.
_AFTERMATH_SECONDS = 3
_EVICTION_RETRY_SECONDS = 2

Progress = Callable[[str, str], None]
"""Takes the stage, and the counts so far."""


class Runner:
    def __init__(self, api: Api, plan: DrillPlan, progress: Progress) -> None:
        self._api = api
        self._plan = plan
        self._progress = progress
        self._load = LoadPod(api, plan)
        self._events: list[PodEvent] = []
        self._phases: dict[str, Phase] = {}
        self._refusal = ""
        """Why the eviction was last refused, while it has yet to be accepted."""

    async def run(self) -> Result:
        plan = self._plan
        self._progress("Starting the load pod", "")
        async with self._load.running(), exits.watching(self._api, plan) as endings:
            await self._observe()
            before, began = len(self._events), time.time()
            await self._disrupt()
            recovered = await self._follow(began)
            report = await self._load.report(whole=True)

        shift = self._load.clock_offset - began
        end = report.time + shift
        start = min(end - max(report.sent.values()) / plan.request.rate, -1)
        counted = report.failures[: report.counted]
        events = [
            each._replace(time=start if index < before else min(each.time - began, end))
            for index, each in enumerate(self._events)
        ]
        result = Result(
            workload=plan.source.key,
            cluster=self._api.transport.server,
            date=format_time(began),
            disruption=plan.disruption,
            url=plan.url,
            start=start,
            end=end,
            recovered=recovered,
            sent=report.sent,
            failed=report.failed_in_all,
            failures=[replace(each, time=round(each.time + shift, 3)) for each in counted],
            events=events,
            exits=list(endings.values()),
            forecast=advice.forecast(plan),
            advice=[],
        )
        return replace(result, advice=advice.advise(plan, result, self._refusal))

    async def _follow(self, began: float) -> bool:
        """Watch until the victims are gone and as many pods serve as before. False if that takes too long."""
        victims = set(map(uid_of, self._plan.victims))
        strength = sum(map(is_serving, self._plan.snapshot.pods))
        unsettled_at = tried_at = began
        while (now := time.time()) < unsettled_at + _AFTERMATH_SECONDS:
            if unsettled_at > began + self._plan.request.timeout:
                return False
            if self._refusal and now > tried_at + _EVICTION_RETRY_SECONDS:
                tried_at = now
                await self._disrupt()
            pods, report = await self._observe(), await self._load.report()
            left = sum(uid_of(pod) in victims and not is_dead(pod) for pod in pods)
            if left or sum(map(is_serving, pods)) < strength:
                unsettled_at = time.time()
            stage = (
                "Eviction held" if self._refusal else f"{len(victims) - left} of {len(victims)} pods replaced"
            )
            counts = f"{report.failed_in_all.total():,} of {report.sent.total():,} requests failed"
            self._progress(stage, counts)
            await asyncio.sleep(POLL_SECONDS)
        self._refusal = ""
        return True

    async def _disrupt(self) -> None:
        if not self._plan.request.evict:
            stamp = {"kubectl.kubernetes.io/restartedAt": format_time(time.time())}
            restart = {"spec": {"template": {"metadata": {"annotations": stamp}}}}
            await self._api.request("PATCH", path_of(self._plan.source.key), body=restart)
            return
        [pod] = self._plan.victims
        self._refusal = ""
        try:
            await self._api.evict(pod, any_version=True)  # The webhook writes to a pod as it holds it.
        except ApiError as error:
            if error.status == HTTPStatus.TOO_MANY_REQUESTS:
                self._refusal = str(error)
            elif error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise

    async def _observe(self) -> list[Json]:
        source = self._plan.source
        pods = await self._api.list("Pod", source.key.namespace, labels=as_query(selector_of(source.obj)))
        phases = {name_of(pod): _phase(pod) for pod in pods if not is_dead(pod)}
        for name, phase in (dict.fromkeys(self._phases, Phase.GONE) | phases).items():
            if self._phases.get(name) is not phase:
                self._events.append(PodEvent(time.time(), name, phase))
        self._phases = phases
        return pods


def _phase(pod: Json) -> Phase:
    if is_terminating(pod) or stop_of(pod):
        return Phase.STOPPING
    return Phase.READY if is_ready(pod) else Phase.NOT_READY
