"""What a local process costs, as Linux accounts for it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from subprocess import Popen


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int) -> float:
    return _field(f"/proc/{pid}/status", "VmRSS") / 1024


def peak_memory_mib(pid: int) -> float:
    return _field(f"/proc/{pid}/status", "VmHWM") / 1024


def shared_peak_mib(process: Popen[bytes]) -> float:
    """Of a process and its children together, until it ends. A page that they share counts once."""
    peak = 0
    while process.poll() is None:
        with suppress(OSError, IndexError):  # One of them has just ended.
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            peak = max(
                peak, sum(_field(f"/proc/{pid}/smaps_rollup", "\nPss") for pid in (process.pid, *children))
            )
        time.sleep(0.1)
    return peak / 1024


def is_quiet() -> bool:
    """Whether the machine is all but idle for the next two seconds."""

    def idle_seconds() -> float:
        return float(Path("/proc/uptime").read_text().split()[1])

    before = idle_seconds()
    time.sleep(2)
    return idle_seconds() - before > 2 * ((os.cpu_count() or 1) - 0.3)


def on_core(index: int) -> list[str]:
    """The prefix that confines a command to one of the cores that we may use."""
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[index])]


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, memory = len(os.sched_getaffinity(0)), _field("/proc/meminfo", "MemTotal") / 2**20
    return f"{cores} cores ({model[1] if model else os.uname().machine}), {memory:.0f} GiB"


def _field(file: str, name: str) -> int:
    return int(Path(file).read_text().split(f"{name}:")[1].split()[0])
