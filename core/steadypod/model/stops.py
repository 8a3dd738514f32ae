"""A delayed deletion, as it is stored on the pod."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of, is_terminating, labels_of, uid_of
from steadypod.settings.schema import HOUR

LABEL_VALUE = "stopping"
_CLOCK_SKEW_SECONDS = 30


class Stop(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    v: Literal[1] = 1
    pod: str
    """The pod's UID, so that a record copied onto another pod means nothing."""
    since: float
    deadline: float
    awaited: bool = False
    """Whether the caller is waiting to make the deletion itself."""

    def seconds_left(self, now: float) -> float:
        """Users can write the record, so one from the future is over."""
        return 0 if self.since > now + _CLOCK_SKEW_SECONDS else min(self.deadline, self.since + HOUR) - now

    def metadata(self) -> Json:
        return {
            "labels": {marks.HANDOVER: LABEL_VALUE},
            "annotations": {marks.STOPPING: self.model_dump_json()},
        }


def stop_of(pod: Json) -> Stop | None:
    """None unless the pod's deletion has been asked for, and has not happened yet."""
    if labels_of(pod).get(marks.HANDOVER) != LABEL_VALUE or is_terminating(pod):
        return None
    try:
        stop = Stop.model_validate_json(annotations_of(pod).get(marks.STOPPING, ""))
    except ValidationError:
        return None
    return stop if stop.pod == uid_of(pod) else None
