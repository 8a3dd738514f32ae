"""A pod under admission.

Rules read and set fields through a Draft, and the pod itself is never modified. Each rule sees what the
rules before it have set, and the changes become one JSON Patch at the end. The same pod can come by again:
the API server calls a second time if another webhook has changed it, and people copy pods. So every change
is also written to an annotation, the record, by which a later pass tells steadypod's values from the user's
and does not add a sleep to the grace period twice. Anyone can write that annotation, so an entry counts
only while the spec still has the value that it claims.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from steadypod.kube.objects import Json, dig
from steadypod.model.decisions import Why
from steadypod.rules.admission import record


@dataclass(slots=True)
class Field:
    """A place in a pod's spec."""

    name: str
    """Names list items rather than counting them, so it stays true when another webhook inserts one."""
    pointer: str
    holder: Json
    value: Any
    """The value as the pod arrived."""
    path: tuple[str, ...] = ()

    def at(self, *steps: str) -> Field:
        name, value = self.name, self.value
        for step in steps:
            name = f"{name}.{step}" if name else step
            value = None if value is None else value.get(step)
        return Field(name, self.pointer, self.holder, value, self.path + steps)

    def operation(self, value: Any) -> Json:
        """The JSON Patch operation that sets this field, creating whichever parents are missing."""
        path = self.path
        if value is None:
            return {"op": "remove", "path": "/".join((self.pointer, *path))}
        while len(path) > 1 and dig(self.holder, *path[:-1]) is None:
            path, value = path[:-1], {path[-1]: value}
        return {"op": "add", "path": "/".join((self.pointer, *path)), "value": value}


@dataclass(slots=True)
class Change:
    rule: str
    field: Field
    before: Any
    after: Any
    reason: str


class Skip(NamedTuple):
    rule: str
    why: Why
    asked: bool = False
    """Whether a setting asked for what could not be done, so that the user should hear of it."""

    @property
    def reason(self) -> str:
        return str(self.why)


class Draft:
    def __init__(self, pod: Json, *, is_last_word: bool = True) -> None:
        self.pod = pod
        self.spec = Field("", "/spec", pod["spec"], pod["spec"])
        self.containers = self.items("containers", "name")
        self.changes: dict[str, Change] = {}
        self.skips: list[Skip] = []
        self._record = record.read(pod)
        self.has_record = bool(self._record)
        self.is_second_call = self.has_record and not is_last_word
        """Another webhook may then change the pod after this pass, with no further call to us."""

    @property
    def sidecars(self) -> list[Field]:
        starters = self.items("initContainers", "name")
        return [each for each in starters if each.holder.get("restartPolicy") == "Always"]

    def items(self, list_name: str, named_by: str) -> list[Field]:
        return [
            Field(f"{list_name}[{item.get(named_by)}]", f"/spec/{list_name}/{index}", item, item)
            for index, item in enumerate(self.spec.holder.get(list_name) or ())
        ]

    def get(self, field: Field) -> Any:
        change = self.changes.get(field.name)
        return change.after if change else field.value

    def set(self, rule: str, field: Field, value: Any, reason: str, *, before: Any = None) -> None:
        """Set a field. `before` overrides what the record will show as the user's own value."""
        if value == field.value:
            self.changes.pop(field.name, None)
            return
        if before is None:
            earlier = self.earlier(field) if self.has_record else None
            before = earlier.before if earlier else field.value
        self.changes[field.name] = Change(rule, field, before, value, reason)

    def withdraw(self, rule: str, field: Field, reason: str) -> None:
        """Remove a field that an earlier pass added."""
        self.changes[field.name] = Change(rule, field, None, None, reason)

    def skip(self, rule: str, cause: str, fix: str = "", *, asked: bool = False) -> None:
        self.skips.append(Skip(rule, Why(cause, fix), asked))

    def earlier(self, field: Field) -> record.RecordedChange | None:
        """What an earlier pass did to the field, provided that the spec bears it out."""
        entry = self._record.get(field.name)
        return entry if entry and entry.after is not None and entry.after == field.value else None

    def recorded(self, field: Field) -> record.RecordedChange:
        """What the record claims for the field, whatever the spec says."""
        return self._record.get(field.name) or record.NO_CHANGE

    def is_injected(self, container: Field) -> bool:
        """Whether the container came after an earlier pass."""
        return container.holder["name"] not in record.original_containers(self.pod)

    def withdrawn(self, field: Field) -> bool:
        """Whether one earlier pass set the field and another took that back."""
        return field.value is None and self._record.get(field.name) == (None, None)

    def altered_since(self, field: Field) -> bool:
        """Whether another webhook has replaced what an earlier pass put in the field."""
        entry = self._record.get(field.name)
        return entry is not None and field.value is not None and field.value not in entry

    def patch(self) -> list[Json]:
        if not self.changes:
            return []
        operations = [each.field.operation(each.after) for each in self.changes.values()]
        return operations + record.patch(self.pod, self.record_text())

    def record_text(self) -> str | None:
        entries = {name: (each.before, each.after) for name, each in self.changes.items()}
        return record.text_of(self.pod, self._record | entries)
