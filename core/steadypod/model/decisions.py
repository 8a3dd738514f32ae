"""What rules hand to the executor: writes, each with the reason that users will read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from steadypod.kube.objects import Json, Key, key_of, uid_of


@dataclass(frozen=True)
class Create:
    obj: Json


@dataclass(frozen=True)
class Patch:
    """A merge patch. Like every write, it applies only to the version of the object that the rule saw."""

    obj: Json
    changes: Json
    subresource: str = ""


@dataclass(frozen=True)
class Delete:
    obj: Json
    force: bool = False


@dataclass(frozen=True)
class Evict:
    obj: Json


Write = Create | Patch | Delete | Evict


class Subject(NamedTuple):
    """The object that gets a decision's Event."""

    key: Key
    uid: str

    @classmethod
    def of(cls, obj: Json) -> "Subject":
        return cls(key_of(obj), uid_of(obj))


@dataclass(frozen=True)
class Decision:
    """An action or, with no writes, an explanation of why there is none."""

    rule: str
    reason: str
    """One CamelCase word from a fixed set: the Event's reason, and a metric label."""
    message: str
    subject: Subject | None
    """None for bookkeeping, which is logged and counted but gets no Event."""
    writes: tuple[Write, ...] = ()
    """Independent of each other, so they may be made at once."""
    warning: bool = False
    topic: str = ""
    """Decisions with the same reason and topic share one Event. By default the message is the topic."""
    announce_first: bool = False
    """The writes destroy what the message records, so the Event must come before them."""
    dry_run: bool = False


@dataclass
class Plan:
    decisions: list[Decision] = field(default_factory=list)
    again_in: float | None = None
    """Seconds until the rules should run again even if no watch reports a change."""

    def add(self, decision: Decision) -> None:
        self.decisions.append(decision)

    def look_again(self, seconds: float) -> None:
        self.again_in = seconds if self.again_in is None else min(self.again_in, seconds)
