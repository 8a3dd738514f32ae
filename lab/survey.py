"""Requests to many Services from one pod, each on a new connection."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lab import images, manifests, survey_client, traffic, workloads
from lab.api import Api
from lab.shell import LabError
from lab.wait import wait_for

_LONGEST_SECONDS = 900


class Failure(NamedTuple):
    time: float
    cause: str


@dataclass
class Survey:
    sent_to_each: int = 0
    failures: dict[str, list[Failure]] = field(default_factory=dict)
    """By the URL's name."""

    @property
    def lost(self) -> dict[str, int]:
        return {name: len(failed) for name, failed in self.failures.items() if failed}

    def __str__(self) -> str:
        firsts = (
            f"{name}: {len(failed)}, from {failed[0]}" for name, failed in self.failures.items() if failed
        )
        return "\n".join([f"{self.sent_to_each} requests to each of {len(self.failures)}; lost:", *firsts])


@contextmanager
def surveying(api: Api, urls: Mapping[str, str], rate: int, node: str = "") -> Iterator[Survey]:
    """Send `rate` requests a second to each URL. The result is filled in after the block."""
    program = Path(survey_client.__file__).read_text()
    sender = {
        "name": "client",
        "image": images.STEADYPOD,
        "imagePullPolicy": "Never",
        "command": ["python", "-c", program, str(_LONGEST_SECONDS), str(rate), *urls.values()],
        "resources": {"requests": {"cpu": "300m"}},
    }
    manifest = manifests.pod(
        containers=[sender],
        annotations=manifests.opted_in(enabled="false"),
        nodeName=node,
        restartPolicy="Never",
        terminationGracePeriodSeconds=1,
    )
    manifest["metadata"]["labels"] = {traffic.LABEL: "true"}
    pod, survey = workloads.name_of(api.create(manifest)), Survey()
    try:
        wait_for(lambda: api.logs(pod).count("sent") > 1, 120, "the client", interval=0.5)
        began = time.time()
        yield survey
        ended = time.time()
        time.sleep(survey_client.TIMEOUT_SECONDS + 1)
        lines = [line.split(maxsplit=2) for line in api.logs(pod).splitlines()]
    finally:
        api.delete("Pod", pod)
    if max(float(when) for what, when, _ in lines if what == "sent") < ended:
        raise LabError("The client stopped early, so failures went unseen.")
    survey.sent_to_each = round((ended - began) * rate)
    during = [
        (what, Failure(float(when), cause)) for what, when, cause in lines if began <= float(when) <= ended
    ]
    for number, name in enumerate(urls):
        survey.failures[name] = [failure for what, failure in during if what == str(number)]


def urls_of(api: Api, *services: str) -> dict[str, str]:
    return {name: workloads.service_url(api, name) for name in services}
