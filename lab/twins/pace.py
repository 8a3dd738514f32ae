"""Keeps the twins from starving each other, which would make them differ by luck."""

import time
from pathlib import Path

_SAMPLE_SECONDS = 0.25
_IDLE_SHARE = 0.2


def has_room() -> bool:
    """Whether the cores have time to spare during the next moment."""
    idle, total = _ticks()
    time.sleep(_SAMPLE_SECONDS)
    idle_now, total_now = _ticks()
    return idle_now - idle > _IDLE_SHARE * (total_now - total)


def _ticks() -> tuple[int, int]:
    ticks = [int(each) for each in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)
