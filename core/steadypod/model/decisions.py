"""What rules hand to the executor: writes, each with the reason that users will read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from steadypod.kube.objects import Json, Key, key_of, uid_of
from steadypod.model.reasons import Reason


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
    def of(cls, obj: Json) -> Subject:
        return cls(key_of(obj), uid_of(obj))


class Why(NamedTuple):
    """A cause and what to do about it, each as a clause with no capital or full stop."""

    cause: str = ""
    fix: str = ""
    command: str = ""
    """Completes a fix that ends in "run"."""

    def __str__(self) -> str:
        return "; ".join(filter(None, (self.cause, self.fix)))


@dataclass(frozen=True)
class Decision:
    """An action or, with no writes, an explanation of why there is none."""

    rule: str
    reason: Reason
    summary: str
    """What is done or not done, with no full stop."""
    subject: Subject | None
    """None for bookkeeping, which is logged and counted but gets no Event."""
    writes: tuple[Write, ...] = ()
    """Made at once, unless `in_order`."""
    cause: str = ""
    fix: str = ""
    command: str = ""
    topic: str = ""
    """Decisions with the same reason and topic share one Event. By default the message is the topic."""
    announce_first: bool = False
    """The writes destroy what the message records, so the Event must come before them."""
    dry_run: bool = False
    in_order: bool = False
    """Each write is made only if those before it were."""

    @property
    def why(self) -> Why:
        return Why(self.cause, self.fix, self.command)

    @property
    def prose(self) -> str:
        """The message up to its command."""
        text = f"{self.summary}: {self.cause}." if self.cause else f"{self.summary}."
        return f"{text} {capitalised(self.fix)}{':' if self.command else '.'}" if self.fix else text

    @property
    def message(self) -> str:
        return f"{self.prose} {self.command}" if self.command else self.prose


def decide(
    rule: str,
    reason: Reason,
    summary: str,
    subject: Subject | None,
    *writes: Write,
    why: Why | str = "",
    topic: str = "",
    announce_first: bool = False,
) -> Decision:
    cause, fix, command = Why(why) if isinstance(why, str) else why
    return Decision(rule, reason, summary, subject, writes, cause, fix, command, topic, announce_first)


def capitalised(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


@dataclass
class Plan:
    decisions: list[Decision] = field(default_factory=list)
    again_in: float | None = None
    """Seconds until the rules should run again even if no watch reports a change."""
    poll_in: float | None = None
    """The same, where nothing is due then, so that it can be later if the API server is slow."""
    withdrawn: list[tuple[str, str]] = field(default_factory=list)
    """The node and address of each pod on a silent node that has left its Services."""

    def add(self, decision: Decision) -> None:
        self.decisions.append(decision)

    def poll(self, seconds: float) -> None:
        self.poll_in = min(self.poll_in or seconds, seconds)

    def look_again(self, seconds: float) -> None:
        self.again_in = seconds if self.again_in is None else min(self.again_in, seconds)
