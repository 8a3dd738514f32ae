"""The load generator that drills, tests and benchmarks share, and what it reports."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self


class Client(StrEnum):
    """The kinds of client, which fail for different reasons and so are counted apart."""

    NEW = "new"
    """Opens a connection for each request."""
    KEPT_ALIVE = "kept-alive"
    """Reuses its connections until the server closes them."""
    UNIQUE_PORT = "unique-port"
    """Like NEW, but never reuses a source port, so no stale conntrack entry leads it to a dead pod."""


@dataclass(frozen=True)
class Failure:
    time: float
    """When the request was sent, in seconds since the epoch."""
    client: Client
    cause: str


@dataclass
class Report:
    sent: Counter[Client] = field(default_factory=Counter)
    """The requests that have ended, well or badly."""
    failures: list[Failure] = field(default_factory=list)
    final: bool = False
    time: float = field(default=0, compare=False)
    """When the totals were taken."""
    failed_in_all: Counter[Client] = field(default_factory=Counter, compare=False)
    """From the totals, and so right even where only the end of the output was read."""

    counted: int = field(default=0, compare=False)
    """How many of `failures` came before the totals."""

    @property
    def failed(self) -> Counter[Client]:
        return Counter(failure.client for failure in self.failures)

    @classmethod
    def parse(cls, output: str) -> Self:
        """Read the output so far. Other lines, and a last one that is cut short, are skipped."""
        report = cls()
        for line in output.splitlines():
            with suppress(json.JSONDecodeError):
                match json.loads(line):
                    case {"event": "failure", "time": when, "client": client, "cause": cause}:
                        report.failures.append(Failure(when, Client(client), cause))
                    case {"event": "totals", "sent": sent, "final": final} as totals:
                        report.sent, report.final = _by_client(sent), final
                        report.time, report.counted = totals.get("time", 0), len(report.failures)
                        report.failed_in_all = _by_client(totals.get("failed", {}))
        return report

    def __str__(self) -> str:
        failed = self.failed
        return "; ".join(f"{client}: {failed[client]} of {sent} failed" for client, sent in self.sent.items())


def _by_client(counts: dict[str, int]) -> Counter[Client]:
    return Counter({Client(client): count for client, count in counts.items()})
