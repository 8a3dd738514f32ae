"""How the app took its SIGTERM, by the last status of each pod that was stopped."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import StrEnum
from typing import NamedTuple

from steadypod.cluster.api import Api, ApiError
from steadypod.kube.objects import Json, Key, dig, name_of, parse_time, uid_of
from steadypod.kube.pods import container_statuses
from steadypod.rules.admission.containers import find_app
from steadypod.rules.admission.hooks import sleep_seconds
from steadypod_cli.drill.plan import DrillPlan

_KILLED, _TERMINATED = 137, 143
# Kubernetes gives its times in whole seconds.
_AT_ONCE_SECONDS = 1


class Manner(StrEnum):
    AT_ONCE = "exited at once"
    SHUT_DOWN = "shut down"
    IGNORED = "ignored SIGTERM"


class Exit(NamedTuple):
    pod: str
    code: int
    seconds: float
    """From SIGTERM."""
    manner: Manner


def exit_of(pod: Json) -> Exit | None:
    app, metadata = pod["spec"]["containers"][find_app(pod).position], pod["metadata"]
    states = {each["name"]: dig(each, "state", "terminated") for each in container_statuses(pod)}
    ended = states.get(app["name"])
    if not (ended and ended.get("finishedAt") and "deletionTimestamp" in metadata):
        return None
    deleted = parse_time(metadata["deletionTimestamp"]) - metadata.get("deletionGracePeriodSeconds", 0)
    seconds = max(
        parse_time(ended["finishedAt"]) - deleted - sleep_seconds(dig(app, "lifecycle", "preStop")), 0
    )
    manner = (
        Manner.AT_ONCE
        if ended["exitCode"] == _TERMINATED or seconds <= _AT_ONCE_SECONDS
        else Manner.SHUT_DOWN
    )
    is_killed = ended["exitCode"] == _KILLED and ended.get("reason") != "OOMKilled"
    return Exit(name_of(pod), ended["exitCode"], seconds, Manner.IGNORED if is_killed else manner)


@asynccontextmanager
async def watching(api: Api, plan: DrillPlan) -> AsyncIterator[dict[str, Exit]]:
    """A watch, as a pod is deleted within moments of its last status."""
    victims, exits = set(map(uid_of, plan.victims)), {}

    def observe(pod: Json, _: str | None) -> None:
        if uid_of(pod) in victims and uid_of(pod) not in exits and (ended := exit_of(pod)):
            exits[uid_of(pod)] = ended

    async def follow() -> None:
        while True:
            with suppress(ApiError):
                await api.follow(Key("Pod", plan.source.key.namespace, ""), observe, seconds=60)
            await asyncio.sleep(1)

    watch = asyncio.create_task(follow())
    try:
        yield exits
    finally:
        watch.cancel()
