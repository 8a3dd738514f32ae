"""What a drill saw. Times are seconds from the start of the disruption."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from steadypod.kube.objects import Json, Key
from steadypod_cli.analysis.forecast import Outlook
from steadypod_cli.drill.exits import Exit
from steadypod_cli.load import Client, Failure

CLIENTS = {Client.NEW: "New connections", Client.KEPT_ALIVE: "Kept-alive"}


class Phase(StrEnum):
    NOT_READY = "not ready"
    READY = "ready"
    STOPPING = "stopping"
    GONE = "gone"


class PodEvent(NamedTuple):
    time: float
    pod: str
    phase: Phase


class Stretch(NamedTuple):
    start: float
    end: float
    phase: Phase


@dataclass
class Result:
    workload: Key
    cluster: str
    date: str
    disruption: str
    url: str
    start: float
    """When the load began, which is before the disruption."""
    end: float
    recovered: bool
    sent: Counter[Client]
    failed: Counter[Client]
    failures: list[Failure]
    events: list[PodEvent]
    exits: list[Exit]
    forecast: Outlook
    advice: list[str]

    @property
    def title(self) -> str:
        return f"{self.workload.kind} {self.workload.namespace}/{self.workload.name}: {self.disruption}"

    def causes(self, client: Client) -> Counter[str]:
        """They add up to `failed`, even if the kubelet has rotated the load pod's log."""
        known = Counter(each.cause for each in self.failures if each.client is client)
        return known + Counter({"cause no longer in the log": self.failed[client] - known.total()})

    @property
    def exits_in_words(self) -> str:
        tally = Counter((each.manner, each.code) for each in self.exits)
        return ", ".join(f"{number} {manner} (code {code})" for (manner, code), number in tally.most_common())

    def causes_in_words(self, client: Client) -> str:
        return ", ".join(f"{number:,} {cause}" for cause, number in self.causes(client).most_common())

    def histogram(self, client: Client, buckets: int) -> list[int]:
        counts = Counter(self.bucket(each.time, buckets) for each in self.failures if each.client is client)
        return [counts[index] for index in range(buckets)]

    def bucket(self, time: float, buckets: int) -> int:
        return min(max(int(self.share(time) * buckets), 0), buckets - 1)

    def share(self, time: float) -> float:
        return (time - self.start) / (self.end - self.start)

    def ticks(self) -> range:
        """Round times for an axis."""
        step = next(each for each in (1, 2, 5, 10, 30, 60, 120, 300, 900) if self.end / each < 7)
        return range(0, int(self.end) + 1, step)

    def lives(self) -> dict[str, list[Stretch]]:
        """For each pod's name, the phases that it went through."""
        lives: dict[str, list[Stretch]] = {}
        for time, pod, phase in self.events:
            stretches = lives.setdefault(pod, [])
            if stretches:
                stretches[-1] = stretches[-1]._replace(end=time)
            stretches.append(Stretch(time, self.end, phase))
        return {pod: [each for each in life if each.phase is not Phase.GONE] for pod, life in lives.items()}

    def as_json(self) -> Json:
        return {
            **self.workload._asdict(),
            "cluster": self.cluster,
            "date": self.date,
            "disruption": self.disruption,
            "url": self.url,
            "seconds": round(self.end, 2),
            "recovered": self.recovered,
            "clients": {
                client.value: {
                    "sent": self.sent[client],
                    "failed": self.failed[client],
                    "causes": self.causes(client),
                }
                for client in CLIENTS
            },
            "forecast": {"verdict": self.forecast.verdict, "summary": self.forecast.summary},
            "advice": self.advice,
            "events": [each._asdict() | {"time": round(each.time, 2)} for each in self.events],
            "exits": [each._asdict() for each in self.exits],
            "failures": self.failures,
        }
