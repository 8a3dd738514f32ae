"""Opting in a namespace of running Deployments, and restarting them all at once."""

import time
from collections import Counter
from collections.abc import Mapping
from statistics import median, quantiles
from typing import NamedTuple

from lab import installed, lifecycle, manifests, workloads
from lab.api import Api, Object
from lab.bench import report
from lab.bench.report import scaled
from lab.shell import LabError, say
from lab.survey import surveying, urls_of
from lab.wait import wait_for
from lab.workloads import fresh_namespace, name_of

_NAMES = [f"web-{number}" for number in range(scaled(50, least=2))]
_DELETIONS = scaled(20, least=4)
_RATE = 4
_ROUNDS = scaled(3)
"""The restarts saturate two cores, so one can take twice as long as the next."""
_TITLES = ("Stock", "Older pods", "Pods with the sleep")


class Restart(NamedTuple):
    lost: int
    sent: int
    seconds: tuple[float, float, float]
    """Until the rollouts end, until the old pods are gone, and for the bystander's rollout."""


def main() -> None:
    with lifecycle.session() as cluster:
        rounds = [_round(cluster.api) for _ in range(_ROUNDS)]
        report.conditions()
        columns = ["Requests lost", "Rollouts end after", "Old pods gone after", "The bystander's rollout"]
        rows = ([title, *_cells(restarts)] for title, *restarts in zip(_TITLES, *rounds, strict=True))
        report.table([f"Restarting {len(_NAMES)} Deployments", *columns], rows)
        report.table(["Deleting a pod that is not delayed", "Median, ms", "p90, ms"], _deletions(cluster.api))


def _round(cluster: Api) -> list[Restart]:
    with fresh_namespace(cluster) as api, fresh_namespace(cluster) as outside:
        for name in _NAMES:
            api.apply(_slow_probed(name), manifests.service(name))
        outside.apply(_slow_probed("bystander"))
        workloads.wait_until_at_rest(api, 300)
        stock, before = _restart_all(api, outside), _uids(api)
        api.patch("Namespace", api.namespace, {"metadata": {"annotations": manifests.OPT_IN}})
        time.sleep(15)
        if _uids(api) != before:
            raise LabError("Opting in replaced a pod.")
        restarts = [stock, _restart_all(api, outside), _restart_all(api, outside)]
    wait_for(lambda: not cluster.find("Namespace", api.namespace), 120)
    return restarts


def _cells(restarts: list[Restart]) -> list[str]:
    lost, sent, seconds = zip(*restarts, strict=True)
    spreads = (
        f"{median(each):.0f} s ({min(each):.0f} to {max(each):.0f})" for each in zip(*seconds, strict=True)
    )
    return [f"{sum(lost):,} of {sum(sent):,}", *spreads]


def _slow_probed(name: str, annotations: Mapping[str, str] | None = None) -> Object:
    """A hundred probes a second would take much of two cores."""
    model = manifests.deployment(name, replicas=1, annotations=annotations)
    model["spec"]["template"]["spec"]["containers"][0]["readinessProbe"]["periodSeconds"] = 2
    return model


def _uids(api: Api) -> set[str]:
    return {pod["metadata"]["uid"] for pod in api.list("Pod", labels="app")}


def _restart_all(api: Api, outside: Api) -> Restart:
    with surveying(outside, urls_of(api, *_NAMES), _RATE) as survey:
        began = time.monotonic()
        for name in _NAMES:
            workloads.restart(api, name)
        bystander_began = time.monotonic()
        workloads.roll(outside, "bystander", 300)
        bystander = time.monotonic() - bystander_began
        for name in _NAMES:
            workloads.wait_for_rollout(api, name, 300)
        ended = time.monotonic() - began
        workloads.wait_until_at_rest(api, 300)
        gone = time.monotonic() - began
    if causes := Counter(each.cause for failed in survey.failures.values() for each in failed):
        say(f"{len(survey.lost)} Services lost requests: {dict(causes)}")
    return Restart(sum(survey.lost.values()), survey.sent_to_each * len(_NAMES), (ended, gone, bystander))


def _deletions(cluster: Api) -> list[list[str]]:
    """Pods with the sleep never reach the webhook, so they stand for stock Kubernetes."""
    cases = {
        "It has the sleep, so the webhook is not asked": manifests.OPT_IN,
        "It has not opted in": {},
        "It has opted in, but wants no delay": manifests.opted_in(drain_seconds=0),
    }
    times: dict[str, list[float]] = {title: [] for title in cases}
    with fresh_namespace(cluster) as api:
        for _ in range(_DELETIONS // 4):
            for number, annotations in enumerate(cases.values()):
                model = _slow_probed(f"case-{number}", annotations)
                api.apply(model | {"spec": model["spec"] | {"replicas": 4}})
            found = wait_for(lambda: _all_serving(api, len(cases)), 120, interval=0.5)
            for title, pods in zip(cases, found, strict=True):
                if installed.is_protected(pods[0]) != (cases[title] is manifests.OPT_IN):
                    raise LabError(f"{title}: the pods are not as the benchmark expects.")
                for pod in pods:
                    began = time.perf_counter()
                    api.delete("Pod", name_of(pod))
                    times[title].append((time.perf_counter() - began) * 1000)
                    time.sleep(0.5)  # For its replacement to start.
    return [[title, f"{median(ms):.1f}", f"{quantiles(ms, n=10)[-1]:.1f}"] for title, ms in times.items()]


def _all_serving(api: Api, cases: int) -> list[list[Object]] | None:
    found = [workloads.ready_pods(api, f"case-{number}") for number in range(cases)]
    return found if all(len(pods) == 4 for pods in found) else None
