"""The pod that sends the requests."""

import asyncio
import math
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from steadypod import marks
from steadypod.cluster.api import Api, ApiError, path_of
from steadypod.kube.objects import Json, Key, condition_of, quoted
from steadypod.kube.pods import is_dead, waiting_state
from steadypod_cli.drill.plan import DrillPlan
from steadypod_cli.errors import UserError
from steadypod_cli.load import Report
from steadypod_cli.terminal import complain

POLL_SECONDS = 0.3
_CONTAINER = "load"
_START_SECONDS = 120
_BASELINE_SECONDS = 2
_SILENCE_SECONDS = 15


class LoadPod:
    def __init__(self, api: Api, plan: DrillPlan) -> None:
        self._api = api
        self._plan = plan
        # Named here, so that it can be removed even if the answer to its creation is lost.
        self.key = Key("Pod", plan.source.key.namespace, f"steadypod-drill-{secrets.token_hex(3)}")
        self.clock_offset = math.inf
        """Our clock less the pod's, taken as the least delay yet from a line's writing to its reading."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        refused = False
        try:
            try:
                await self._api.create(self._manifest())
            except ApiError as error:
                refused = HTTPStatus.BAD_REQUEST <= error.status < HTTPStatus.INTERNAL_SERVER_ERROR
                raise
            await self._wait_for_start()
            await self._check_baseline()
            yield
        finally:
            if not refused:
                await self._remove()

    async def report(self, *, whole: bool = False) -> Report:
        """The totals so far; and the failures of about the last second, or all of them."""
        tail = "" if whole else str(4 * self._plan.request.rate + 5)
        log = await self._api.request(
            "GET", path_of(self.key, "log"), {"container": _CONTAINER, "tailLines": tail}
        )
        report = Report.parse(log.decode(errors="replace"))
        if report.time:
            delay = time.time() - report.time
            self.clock_offset = min(self.clock_offset, delay)
            if report.final or delay - self.clock_offset > _SILENCE_SECONDS:
                raise UserError(f"pod {self.key.name} stopped sending requests, so the counts would be wrong")
        return report

    async def _wait_for_start(self) -> None:
        deadline, why = time.monotonic() + _START_SECONDS, ""
        while time.monotonic() < deadline:
            pod = await self._api.get(self.key)
            if pod is None or is_dead(pod):
                raise UserError(f"pod {self.key.name} ended at once; is its image steadypod's?")
            if waiting := waiting_state(pod):
                why = f"{waiting.get('reason')}: {quoted(waiting.get('message', ''), 300)}"
                raise UserError(f"the load pod cannot start: {why}; see --image")
            if pod["status"]["phase"] == "Running" and (await self.report()).sent.total():
                return
            why = condition_of(pod, "PodScheduled").get("message", "")
            await asyncio.sleep(POLL_SECONDS)
        raise UserError(f"the load pod did not start within {_START_SECONDS} s. {why}".strip())

    async def _check_baseline(self) -> None:
        """Refuse to disrupt a workload whose requests fail anyway: the result would mean nothing."""
        await asyncio.sleep(_BASELINE_SECONDS)
        report = await self.report(whole=True)
        if 2 * report.failed_in_all.total() >= report.sent.total():
            [(cause, _)] = Counter(failure.cause for failure in report.failures).most_common(1)
            raise UserError(
                f"requests to {self._plan.url} fail already ({cause}), so nothing was disrupted; "
                "check --path, --port and any NetworkPolicy"
            )

    async def _remove(self) -> None:
        try:
            await self._api.request("DELETE", path_of(self.key), body={"gracePeriodSeconds": 0})
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                complain(
                    f"could not remove pod {self.key.name}, which will stop by itself: {error}", "warning"
                )

    def _manifest(self) -> Json:
        request = self._plan.request
        lifetime = _START_SECONDS + request.timeout + 60
        options = [f"--rate={request.rate}", f"--duration={lifetime}", "--wait=3"]
        container = self._plan.image | {
            "name": _CONTAINER,
            "command": ["python", "-m", "steadypod_cli.load", self._plan.url, *options],
            "resources": {
                "requests": {"cpu": "100m", "memory": "64Mi"},
                "limits": {"cpu": "1", "memory": "256Mi"},
            },
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": True,
                "runAsNonRoot": True,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": self.key.name,
                "namespace": self.key.namespace,
                "labels": {f"{marks.PREFIX}drill": "load"},
            },
            "spec": {
                "restartPolicy": "Never",
                "activeDeadlineSeconds": lifetime,  # Should this process be killed outright.
                "automountServiceAccountToken": False,
                "containers": [container],
            },
        }
