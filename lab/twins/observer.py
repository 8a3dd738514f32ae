"""Measures every twin through one disruption."""

import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from lab import installed, workloads
from lab.cluster import NODES
from lab.survey import surveying
from lab.twins.shapes import NAME, VICTIM
from lab.twins.stage import CLIENT_NODE, Stage, Twin
from lab.workloads import is_ready, name_of
from steadypod.model.nodes import Node

_RATE = 2


@dataclass
class Measured:
    failing: int = 0
    """Seconds in which a request failed."""
    doubled: int = 0
    """Seconds in which more than one copy of the app ran, on nodes that are cut off too."""
    unready: int = 0
    """Seconds in which a pod that was ready at the start was not."""
    node_failed: float = 0
    """The longest that the victim stayed marked as failed."""
    took: float | None = None
    """Seconds until the rollout or drain ended; None if it did not, or there was none."""
    pods: int = 0
    ready: int = 0
    kept: int = 0
    """How many of its first pods it still has."""
    marks: list[str] = field(default_factory=list)
    """What of steadypod's is left on its pods or was ever there, for one that did not opt in."""


@contextmanager
def observing(stage: Stage) -> Iterator[dict[Twin, Measured]]:
    """Keeps the twins' pods up to date during the block, and completes the measurements after it."""
    measured = {twin: Measured() for twin in stage.twins}
    first = {twin: {pod["metadata"]["uid"] for pod in twin.live_pods} for twin in stage.twins}
    with _requests(stage, measured), _every_second(stage, measured):
        yield measured
    for twin, result in measured.items():
        result.pods, result.ready = len(twin.live_pods), sum(map(is_ready, twin.live_pods))
        result.kept = sum(pod["metadata"]["uid"] in first[twin] for pod in twin.live_pods)
        if twin.opted_in:
            result.marks = [
                name_of(pod) for pod in twin.pods if installed.HANDOVER in pod["metadata"]["labels"]
            ]


@contextmanager
def _every_second(stage: Stage, measured: dict[Twin, Measured]) -> Iterator[None]:
    stop = threading.Event()
    were_ready = {pod["metadata"]["uid"] for twin in measured for pod in twin.pods if is_ready(pod)}

    def sample() -> None:
        due = time.monotonic()
        while not stop.wait((due := max(due + 1, time.monotonic())) - time.monotonic()):
            stage.look()
            processes = "".join(
                stage.cluster.run(node, "ps", "-C", "python,containerd", "-wwo", "args") for node in NODES
            )
            copies = Counter(re.findall(r"^python .* --name=(\S+)", processes, re.MULTILINE))
            failed_at = Node.of(stage.cluster.api.get("Node", VICTIM)).failed_at
            for twin, result in measured.items():
                result.node_failed = max(result.node_failed, time.time() - failed_at if failed_at else 0)
                result.doubled += copies[twin.api.namespace] > 1
                result.unready += any(
                    p["metadata"]["uid"] in were_ready and not is_ready(p) for p in twin.pods
                )
                if not twin.opted_in:
                    result.marks = result.marks or [name_of(p) for p in twin.pods if "steadypod" in str(p)]

    with ThreadPoolExecutor(1) as pool:
        sampler = pool.submit(sample)
        try:
            yield
        finally:
            stop.set()
        sampler.result()


@contextmanager
def _requests(stage: Stage, measured: dict[Twin, Measured]) -> Iterator[None]:
    served = {twin.api.namespace: twin for twin in stage.twins if twin.shape.service is not None}
    urls = {name: workloads.service_url(twin.api, NAME) for name, twin in served.items()}
    with surveying(stage.bystander.api, urls, _RATE, CLIENT_NODE) as survey:
        yield
    for name, failures in survey.failures.items():
        measured[served[name]].failing = len({int(each.time) for each in failures})
