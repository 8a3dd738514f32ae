"""Requests to many Services from one pod, each on a new connection."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lab import images, manifests, survey_client, traffic, workloads
from lab.api import Api
from lab.shell import LabError
from lab.wait import wait_for

_LONGEST_SECONDS = 900


@dataclass
class Survey:
    sent_to_each: int = 0
    failures: dict[str, list[float]] = field(default_factory=dict)
    """When each failed, by the URL's name."""

    @property
    def lost(self) -> dict[str, int]:
        return {name: len(times) for name, times in self.failures.items() if times}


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
        lines = [(what, float(when)) for what, when in map(str.split, api.logs(pod).splitlines())]
    finally:
        api.delete("Pod", pod)
    if max(when for what, when in lines if what == "sent") < ended:
        raise LabError("The client stopped early, so failures went unseen.")
    survey.sent_to_each = round((ended - began) * rate)
    for number, name in enumerate(urls):
        survey.failures[name] = [
            when for what, when in lines if what == str(number) and began <= when <= ended
        ]


def urls_of(api: Api, *services: str) -> dict[str, str]:
    return {name: workloads.service_url(api, name) for name in services}
