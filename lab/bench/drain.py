"""Requests lost, and the time taken, when the node of lone replicas is drained."""

import time
from concurrent.futures import ThreadPoolExecutor

from lab import lifecycle, manifests, workloads
from lab.api import Api, Object
from lab.bench import report
from lab.bench.report import scaled
from lab.cluster import Cluster
from lab.manifests import OPT_IN
from lab.scenarios.drains import deploy_on, drain
from lab.survey import surveying, urls_of
from lab.wait import wait_for

_NODE = "n2"
_MANY = scaled(60, least=2)
_STOCK, _BY_HAND, _OURS = "stock", "with a 10 s sleep, restarted by hand first", "steadypod"


def main() -> None:
    with lifecycle.session() as cluster:
        rows = [*_one_each(cluster), *(_many(cluster, how) for how in (_STOCK, _BY_HAND, _OURS))]
    report.conditions()
    report.table(["Drained", "Requests lost", "The drain ends after", "New pods are ready after"], rows)


def _one_each(cluster: Cluster) -> list[list[str]]:
    starter = manifests.container("app", "--start-delay=10")
    sleeper = starter | {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}}
    pinned = {"nodeSelector": {"kubernetes.io/hostname": _NODE}}
    twins = {
        "One replica that starts in 10 s, stock": _lone("stock", {}, containers=[starter]),
        "The same with a 5 s sleep": _lone("sleep", {}, containers=[sleeper]),
        "The same with steadypod": _lone("steadypod", OPT_IN, containers=[starter]),
        "One that is pinned to the node, stock": _lone("pinned-stock", {}, **pinned),
        "The pinned one with steadypod": _lone("pinned", OPT_IN, **pinned),
    }
    names = [workloads.name_of(twin) for twin in twins.values()]
    with workloads.fresh_namespace(cluster.api) as api, ThreadPoolExecutor(len(names)) as pool:
        try:
            deploy_on(api, [_NODE], *twins.values())
            with surveying(api, urls_of(api, *names), rate=50) as survey:
                took = list(pool.map(lambda name: _timed_drain(api, f"app={name}"), names))
        finally:
            cluster.recover()
    return [
        [title, f"{len(survey.failures[name]):,} of {survey.sent_to_each:,}", f"{seconds:.1f} s", ""]
        for title, name, seconds in zip(twins, names, took, strict=True)
    ]


def _many(cluster: Cluster, how: str) -> list[str]:
    names = [f"web-{number}" for number in range(_MANY)]
    annotations, app = OPT_IN if how == _OURS else {}, manifests.seldom_probed(manifests.container())
    if how == _BY_HAND:
        app |= {"lifecycle": {"preStop": {"sleep": {"seconds": 10}}}}

    def empty_the_node() -> float:
        began = time.monotonic()
        if how == _BY_HAND:
            api.kubectl("cordon", _NODE)
            api.kubectl("rollout", "restart", "deployment")
            wait_for(lambda: _ready_elsewhere(api) == _MANY, 300, interval=2)
        _timed_drain(api, "app")
        return time.monotonic() - began

    with workloads.fresh_namespace(cluster.api) as api, ThreadPoolExecutor(1) as pool:
        try:
            deploy_on(api, [_NODE], *(_lone(name, annotations, containers=[app]) for name in names))
            with surveying(api, urls_of(api, *names), rate=4) as survey:
                began, draining = time.monotonic(), pool.submit(empty_the_node)
                wait_for(lambda: _ready_elsewhere(api) == _MANY, 300, interval=2)
                ready, took = time.monotonic() - began, draining.result()
        finally:
            cluster.recover()
    wait_for(lambda: not api.list("Pod"), 120, interval=1)
    lost = f"{sum(survey.lost.values()):,} of {survey.sent_to_each * _MANY:,}"
    return [f"{_MANY} lone replicas, {how}", lost, f"{took:.1f} s", f"{ready:.1f} s"]


def _lone(name: str, annotations: dict[str, str], **pod_spec: object) -> Object:
    return manifests.deployment(name, replicas=1, annotations=annotations, pod_spec=pod_spec)


def _timed_drain(api: Api, selector: str) -> float:
    began = time.monotonic()
    drain(api, _NODE, selector=selector, seconds=300)
    return time.monotonic() - began


def _ready_elsewhere(api: Api) -> int:
    return sum(map(workloads.is_ready, api.list("Pod", labels="app", fields=f"spec.nodeName!={_NODE}")))
