"""Keeps the twins from starving each other, which would make them differ by luck."""

import time
from pathlib import Path

_SAMPLE_SECONDS = 0.25
_LONGEST_WAIT_SAMPLES = 16
_IDLE_SHARE = 0.15


def wait_for_room() -> None:
    """Until the cores have had time to spare for a moment."""
    for _ in range(_LONGEST_WAIT_SAMPLES):
        idle, total = _ticks()
        time.sleep(_SAMPLE_SECONDS)
        idle_now, total_now = _ticks()
        if idle_now - idle > _IDLE_SHARE * (total_now - total):
            return


def _ticks() -> tuple[int, int]:
    ticks = [int(each) for each in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)
