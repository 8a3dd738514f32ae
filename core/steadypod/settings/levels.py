"""How the nearest valid annotation wins: template, workload, namespace, chart."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from enum import StrEnum
from functools import lru_cache

from pydantic import ValidationError

from steadypod import marks
from steadypod.kube.objects import Json, quoted
from steadypod.settings.schema import NAMES, Settings
from steadypod.settings.values import LONGEST_VALUE

OPENSHIFT_LIVENESS_GRACE = "unsupported.do-not-use.openshift.io/override-liveness-grace-period-seconds"


_KEYS = {marks.PREFIX + name: name for name in NAMES} | {OPENSHIFT_LIVENESS_GRACE: "liveness-grace-seconds"}
ENABLED_LABEL = f"label {marks.ENABLED}"
_MOST_ANNOTATIONS = 32
_LONGEST_COMPARED = 32
_SAME_DOMAIN = 0.85  # A slip or two of the finger, and not another product's name.

Annotations = tuple[tuple[str, str], ...]
"""The annotations of one object that concern steadypod, in a small and hashable form."""


class Level(StrEnum):
    TEMPLATE = "pod template"
    WORKLOAD = "workload"
    NAMESPACE = "namespace"
    CHART = "chart defaults"


@dataclass(frozen=True)
class Problem:
    """An annotation or label that was ignored."""

    level: Level
    key: str
    value: str
    fix: str

    @property
    def summary(self) -> str:
        return f"Ignoring {quoted(self.key, 100)}: {quoted(self.value)} on the {self.level}"

    def __str__(self) -> str:
        return f"{self.summary}: {self.fix}."


@dataclass(frozen=True)
class Resolved:
    """The settings in force, where each that is set came from, and what was ignored."""

    settings: Settings
    sources: Mapping[str, Level]
    problems: tuple[Problem, ...]


def settings_of(obj: Json) -> Annotations:
    """An object's annotations that concern steadypod, and then its opt-in label."""
    metadata = obj.get("metadata") or {}
    picked = pick(annotations) if (annotations := metadata.get("annotations")) else ()
    label = (metadata.get("labels") or {}).get(marks.ENABLED)
    return picked if label is None else (*picked, (ENABLED_LABEL, label[: LONGEST_VALUE + 1]))


def pick(annotations: Mapping[str, str]) -> Annotations:
    """Keep the settings and near misses of them, bounded in size so that they are safe to cache."""
    # Sorted, ours comes before OpenShift's name for the same thing.
    keys = sorted(annotations.keys() & _KEYS.keys())
    if others := [key for key in annotations if key not in _KEYS and _resembles_a_setting(key)]:
        # Judging a near miss is slow, and a tenant can write thousands.
        keys += sorted(filter(_is_near_miss, others[: _MOST_ANNOTATIONS - len(keys)]))
    return tuple([(key[:LONGEST_VALUE], annotations[key][: LONGEST_VALUE + 1]) for key in keys])


def _resembles_a_setting(key: str) -> bool:
    return key not in marks.ANNOTATIONS and (
        key[:9].lower() == "steadypod" or key.rpartition("/")[2] in NAMES
    )


def _is_near_miss(key: str) -> bool:
    prefix = key.rpartition("/")[0][:_LONGEST_COMPARED] + "/"
    return (
        key[:9].lower() == "steadypod" or SequenceMatcher(None, prefix, marks.PREFIX).ratio() >= _SAME_DOMAIN
    )


@lru_cache(maxsize=1024)
def resolve(
    template: Annotations = (),
    workload: Annotations = (),
    namespace: Annotations = (),
    chart: Annotations = (),
) -> Resolved:
    values: dict[str, object] = {}
    sources: dict[str, Level] = {}
    problems: list[Problem] = []
    for level, annotations in zip(Level, (template, workload, namespace, chart), strict=True):
        own: dict[str, object] = {}
        for key, text in annotations:
            try:
                name, value = _read(key, text)
            except ValueError as error:
                problems.append(Problem(level, key, text, str(error)))
                continue
            if key == ENABLED_LABEL and own.get(name, value) != value:
                fix = "the annotation of that name says otherwise, and wins; remove one of the two"
                problems.append(Problem(level, key, text, fix))
            own.setdefault(name, value)
            values.setdefault(NAMES[name], value)
            sources.setdefault(name, level)
    return Resolved(Settings().model_copy(update=values), sources, tuple(problems))


def _read(key: str, text: str) -> tuple[str, object]:
    name = "enabled" if key == ENABLED_LABEL else _KEYS.get(key)
    if name is None:
        nearest = get_close_matches(key.rpartition("/")[2][:_LONGEST_COMPARED].lower(), NAMES, n=1, cutoff=0)[
            0
        ]
        raise ValueError(f"there is no such setting; the nearest is {marks.PREFIX}{nearest}")
    try:
        return name, getattr(Settings.model_validate({name: text}), NAMES[name])
    except ValidationError as error:
        match error.errors()[0].get("ctx"):
            case {"ge": least}:
                raise ValueError(f"it must be greater than or equal to {least}") from None
            case {"le": most}:
                raise ValueError(f"it must be less than or equal to {most}") from None
            case {"error": ValueError() as from_parser}:
                raise from_parser from None
        raise
