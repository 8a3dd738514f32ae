"""One machine, seen from outside.

All its namespaces hang on its first process. When that dies, the kernel ends every other process and
frees every mount and network device, so a killed lab leaves only files and empty cgroups.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lab.control_plane import GO_SETTINGS
from lab.netns import cgroups
from lab.paths import LOGS, ROOT, STATE
from lab.shell import Arg, LabError, run
from lab.wait import wait_for

_NAMESPACES = ("--mount", "--net", "--pid", "--uts", "--ipc")
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Machine:
    name: str

    @property
    def directory(self) -> Path:
        return STATE / self.name

    def configure(self, services: Mapping[str, Sequence[str]], path: Sequence[Path] = ()) -> None:
        """Say what the machine can run. Each service stays off until it is started."""
        for name in ("enabled", "running"):
            (self.directory / name).mkdir(parents=True)
        (self.directory / "services.json").write_text(json.dumps(services))
        (self.directory / "path").write_text(os.pathsep.join([*map(str, path), _SYSTEM_PATH]))

    def services(self) -> dict[str, list[str]]:
        return dict(json.loads((self.directory / "services.json").read_text()))

    def enabled_flag(self, service: str) -> Path:
        """Exists while the service should run."""
        return self.directory / "enabled" / service

    def running_flag(self, service: str) -> Path:
        """Exists while the service does run."""
        return self.directory / "running" / service

    def log(self, service: str) -> Path:
        return LOGS / f"{self.name}-{service}.log"

    def cgroups(self) -> list[Path]:
        record = self.directory / "cgroups"
        return [Path(line) for line in record.read_text().splitlines()] if record.exists() else []

    def record_init(self, pid: int) -> None:
        (self.directory / "init").write_text(f"{pid} {_start_time(pid)}")

    def pid(self) -> int | None:
        """The first process, if it lives. Its start time tells it from a stranger with the same number."""
        with suppress(FileNotFoundError, ValueError):
            pid, started = (self.directory / "init").read_text().split()
            if _start_time(int(pid)) == started:
                return int(pid)
        return None

    def boot(self, pass_fds: Sequence[int] = ()) -> None:
        self.halt()
        groups = cgroups.plan(f"steadypod-lab-{self.name}")
        (self.directory / "cgroups").write_text("\n".join(map(str, groups)))
        for group in groups:
            cgroups.create(group)
        init = [sys.executable, "-P", "-m", "lab.netns.init", self.name]
        with self.log("init").open("a") as log:
            subprocess.run(
                ["setsid", "--fork", "unshare", *_NAMESPACES, "--fork", "--kill-child", *init],
                env=self._environment(),
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=pass_fds,
                check=True,
            )
        wait_for(self.running_flag("init").exists, 30, f"{self.name} to boot (see {self.log('init')})", 0.02)

    def halt(self) -> None:
        if pid := self.pid():
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: not self.pid(), what=f"{self.name} to stop", interval=0.02)
        for group in self.cgroups():
            cgroups.remove(group)
        for flag in self.directory.glob("running/*"):
            flag.unlink()

    def start(self, *services: str) -> None:
        for service in services:
            self.enabled_flag(service).touch()
        for service in services:
            wait_for(self.running_flag(service).exists, what=f"{service} to start on {self.name}")

    def stop(self, service: str) -> None:
        self.enabled_flag(service).unlink(missing_ok=True)
        wait_for(lambda: not self.running_flag(service).exists(), what=f"{service} to stop on {self.name}")

    def enter(self, *namespaces: str) -> list[str]:
        """The prefix that runs a command in these namespaces of the machine."""
        if not (pid := self.pid()):
            raise LabError(f"{self.name} is off")
        return ["nsenter", f"--target={pid}", *namespaces]

    def run(self, *command: Arg, stdin: str = "") -> str:
        return run(*self.enter(*_NAMESPACES), *command, stdin=stdin, env=self._environment())

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": (self.directory / "path").read_text(),
            "PYTHONPATH": str(ROOT),
            **GO_SETTINGS,
            "XDG_CACHE_HOME": str(STATE.parent.parent),
        }


def _start_time(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except FileNotFoundError, ProcessLookupError:
        return None
    state, started = fields[0], fields[19]
    return None if state == "Z" else started
