"""How long a container's preStop hook sleeps."""

import math
import re

from steadypod.kube.objects import Json, dig

_SHELL = r"(?:[\w/]*/)?(?:ba|da|a)?sh -\w*c "
# It may go on with another command, but not with one that runs beside the sleep.
_SLEEP = re.compile(
    rf"(?:{_SHELL}\s*)?(?:exec )?(?:[\w/]*/)?sleep +([0-9]{{1,9}}(?:\.[0-9]{{1,9}})?)([smh]?) *(?:$|;|&&|\n)"
)
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def sleep_seconds(hook: Json | None) -> int:
    """The length of the sleep that a hook starts with, natively or by command; otherwise 0."""
    if not hook:
        return 0
    if native := hook.get("sleep"):
        return int(native.get("seconds") or 0)
    command = _SLEEP.match(" ".join(dig(hook, "exec", "command") or ()).strip())
    return math.ceil(float(command[1]) * _UNIT_SECONDS[command[2]]) if command else 0
