"""A handover's state, as it is stored on the pod."""

import operator
import re
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from steadypod import marks
from steadypod.kube.objects import Json, Key, annotations_of, controller_of, dig, key_of, labels_of, uid_of
from steadypod.model.workloads import REVISION_KINDS, is_workload

HASH_LABEL = "pod-template-hash"
COOL_DOWN_SECONDS = 600
STAMP_SECONDS = 30
"""A stamp outlives any eviction call that it was made for."""
LAST_RETRY_SECONDS = 30
"""After the deadline, the time that an evictor gets to try again and be let through."""
_OBJECT_NAME = re.compile(r"[a-z0-9][-.a-z0-9]{0,252}")
_GENERATED_NAME = re.compile(r"-([a-z0-9]{1,63})-$")


class Cause(StrEnum):
    EVICTION = "eviction"
    SILENT_NODE = "silent-node"
    CRASH_LOOP = "crash-loop"


class Stage(StrEnum):
    STAMPED = "stamped"
    """An eviction is under review, so no other eviction may count on this pod."""
    HELD = "held"
    """The eviction was answered with 429, and the pod waits to be released."""
    RELEASED = "released"
    """The pod has left its ReplicaSet, which is starting the replacement."""
    UNDONE = "undone"
    """The cause passed before the deadline."""
    SPENT = "spent"
    """The attempt is over, and the same cause gets no other until the cool-down has passed."""


class Handover(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    v: Literal[1] = 1
    pod: str
    """The pod's UID, so that a record copied onto another pod means nothing."""
    deployment: str
    """The name of its workload."""
    kind: str = Field("Deployment", exclude_if=lambda kind: kind == "Deployment")
    hash: str = Field(pattern=r"^([A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?)?$")
    cause: Cause
    stage: Stage
    since: float
    deadline: float
    draining: bool = False
    """Whether the node was being drained, so that an uncordon means that the cause has passed."""
    outlasts_drain: bool = Field(False, exclude_if=operator.not_)
    """Whether the evictor gives up too soon for a slow replacement, and comes back later."""

    @property
    def under_way(self) -> bool:
        return self.stage in (Stage.STAMPED, Stage.HELD, Stage.RELEASED)

    def at(self, stage: Stage) -> Handover:
        return self.model_copy(update={"stage": stage})

    def ending(self, deadline: float) -> Handover:
        return self.model_copy(update={"deadline": deadline})

    def cools_down(self, cause: Cause, now: float) -> bool:
        return self.stage is Stage.SPENT and self.cause is cause and now < self.deadline + COOL_DOWN_SECONDS


def read(pod: Json) -> Handover | None:
    if not (text := annotations_of(pod).get(marks.HANDOVER)):
        return None
    try:
        record = Handover.model_validate_json(text)
    except ValidationError:
        return None
    is_usable = record.kind in REVISION_KINDS and _OBJECT_NAME.fullmatch(record.deployment)
    return record if record.pod == uid_of(pod) and is_usable else None


def metadata(record: Handover | None) -> Json:
    """The merge patch of a pod's metadata that stores the record, or removes it."""
    return {
        "labels": {marks.HANDOVER: record.stage.value if record and record.under_way else None},
        "annotations": {marks.HANDOVER: record.model_dump_json() if record else None},
    }


def is_marked(pod: Json) -> bool:
    record = read(pod)
    return is_released(pod) or (record is not None and record.under_way)


def is_released(pod: Json) -> bool:
    """Judged by the owner and not by the stage, as the owner is what Kubernetes acts on."""
    marked = marks.HANDOVER in labels_of(pod) or marks.HANDOVER in annotations_of(pod)
    owner = controller_of(pod) or {}
    return marked and owner.get("kind") in REVISION_KINDS and is_workload(owner)


def lost_labels(pod: Json) -> dict[str, str]:
    """Version 0.1.0 took this label off a pod that it released. Without the record, the pod's name tells."""
    if HASH_LABEL in labels_of(pod):
        return {}
    value = ""
    if record := read(pod):
        value = record.hash
    elif dig(controller_of(pod), "kind") == "Deployment":
        named = _GENERATED_NAME.search(dig(pod, "metadata", "generateName") or "")
        value = named[1] if named else ""
    return {HASH_LABEL: value} if value else {}


def workload_of(pod: Json) -> Key | None:
    """The workload under which a marked pod is reconciled."""
    namespace = key_of(pod).namespace
    if is_released(pod) and (owner := controller_of(pod)):
        return Key(owner["kind"], namespace, owner["name"])
    record = read(pod)
    return Key(record.kind, namespace, record.deployment) if record else None
