"""The off switch, for an uninstall. It needs no running operator."""

import asyncio
import time

from steadypod import marks, telemetry
from steadypod.chores import log_failure
from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.executor import Executor
from steadypod.cluster.installation import OPERATOR, POLL_SECONDS, Installation
from steadypod.cluster.transport import NoClusterError
from steadypod.kube.objects import Key, format_time, is_terminating, key_of
from steadypod.model.decisions import Patch, decide
from steadypod.model.nodes import Node
from steadypod.model.reasons import Reason
from steadypod.model.stops import stop_of
from steadypod.rules.handover.record import is_marked
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.witnesses import Replica
from steadypod_operator.reconciler import Reconciler

_GIVE_UP_SECONDS = 90
# Argo CD runs the hook even when it then keeps every object, so the pause has to end by itself.
_PAUSE_SECONDS = 300
_QUIET_SECONDS = 2 * POLL_SECONDS + 1
"""Long enough for every replica to have heard of the pause."""


def run(namespace: str) -> None:
    telemetry.log_as_json()
    try:
        asyncio.run(_settle(namespace))
    except (NoClusterError, ApiError) as error:
        raise SystemExit(f"Cannot settle: {error}") from None
    telemetry.log.info("Paused for five minutes, with no handover or taint left.")


async def _settle(namespace: str) -> None:
    async with Api.connect() as api:
        installation, executor = Installation(api, namespace), Executor(api, OPERATOR)
        if config_map := await api.get(installation.config_map):
            until = {marks.SETTLING_UNTIL: format_time(time.time() + _PAUSE_SECONDS)}
            pause = Patch(config_map, {"metadata": {"annotations": until}})
            await executor.run([decide("settle", Reason.PAUSED, "Pausing steadypod", None, pause)])
            await installation.refresh()
            if not installation.config.paused:
                raise ApiError(0, "the ConfigMap could not be changed")
        work: list[Key] = []
        monitor = NodeMonitor.of(api, Replica(namespace), lambda *_: None)
        reconcile = Reconciler(api, installation, executor, monitor, lambda key, _: work.append(key))
        started = time.monotonic()
        while (left := await _unsettled(api)) or time.monotonic() < started + _QUIET_SECONDS:
            if time.monotonic() > started + _GIVE_UP_SECONDS:
                raise ApiError(
                    0, f"these still carry marks: {', '.join('/'.join(filter(None, key)) for key in left)}"
                )
            work += left
            while work:
                key = work.pop()
                try:
                    await reconcile(key)
                except Exception as error:  # The others must still be settled.
                    log_failure("Not settled yet.", error, key)
            await asyncio.sleep(1)


async def _unsettled(api: Api) -> list[Key]:
    pods = [
        pod
        for pod in await api.list("Pod", labels=marks.HANDOVER)
        if stop_of(pod) or (is_marked(pod) and not is_terminating(pod))
    ]
    nodes = [node for node in await api.list("Node") if Node.of(node).tainted]
    return [key_of(each) for each in pods + nodes]
