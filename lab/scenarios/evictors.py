"""Evictors that act as these projects' source says, on the workloads' pods of one namespace."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, repeat

from lab.api import Api, ApiError, Object
from lab.wait import wait_for
from lab.workloads import is_terminating, name_of


def karpenter(api: Api, node: str) -> bool:
    """Whether the node was emptied. It backs off from 0.1 s to 10 s, and would never give up."""
    delays = (min(0.1 * 2**attempt, 10) for attempt in range(30))
    return _empty(api, node, "karpenter.sh/disrupted", list(delays))


def cluster_autoscaler(api: Api, node: str) -> bool:
    """Likewise. It tries every 10 s, and takes its taint off again after two minutes."""
    return _empty(api, node, "ToBeDeletedByClusterAutoscaler", list(repeat(10.0, 12)))


def descheduler_pass(api: Api, node: str, pods: list[Object], limit: int = 1) -> None:
    """A refusal counts towards no limit, and the next pod is tried."""
    evicted = count(1)
    for pod in pods:
        if pod["spec"]["nodeName"] == node and evict(api, pod) and next(evicted) == limit:
            return


def pods_on(api: Api, node: str) -> list[Object]:
    return api.list("Pod", labels="app", fields=f"spec.nodeName={node}")


def _empty(api: Api, node: str, taint: str, delays: list[float]) -> bool:
    def remove(pod: Object) -> bool:
        for delay in delays:
            if evict(api, pod):
                return wait_for(lambda: not api.find("Pod", name_of(pod)), interval=0.5)
            time.sleep(delay)
        return False

    # Both read the budgets first, and leave a node alone if one has no room.
    if any(not each["status"]["disruptionsAllowed"] for each in api.list("PodDisruptionBudget")):
        return False
    pods = [pod for pod in pods_on(api, node) if not is_terminating(pod)]
    with _tainted(api, node, taint), ThreadPoolExecutor(len(pods) or 1) as pool:
        return all(list(pool.map(remove, pods)))


def evict(api: Api, pod: Object) -> bool:
    try:
        api.evict(name_of(pod))
    except ApiError as error:
        if error.status not in (404, 429):
            raise
        return error.status == 404
    return True


@contextmanager
def _tainted(api: Api, node: str, key: str) -> Iterator[None]:
    api.kubectl("taint", "node", node, f"{key}:NoSchedule")
    try:
        yield
    finally:
        api.kubectl("taint", "node", node, f"{key}-")
