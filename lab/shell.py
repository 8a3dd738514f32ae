"""Running programs, and telling the user what is taking the time."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

Arg = str | int | Path


class LabError(Exception):
    """Something failed, and the message is all that the user needs."""


class CommandError(LabError):
    def __init__(self, result: subprocess.CompletedProcess[str]) -> None:
        self.status = result.returncode
        self.output = result.stdout + result.stderr
        super().__init__(f"`{shlex.join(result.args)}` exited with {self.status}:\n{self.output[-4000:]}")


def run(*command: Arg, stdin: str = "", env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """Return the command's standard output, or raise CommandError."""
    result = subprocess.run(
        [str(arg) for arg in command], input=stdin, env=env, cwd=cwd, capture_output=True, text=True
    )
    if result.returncode:
        raise CommandError(result)
    return result.stdout


def succeeds(*command: Arg) -> bool:
    try:
        run(*command)
    except CommandError, FileNotFoundError:
        return False
    return True


def flags(options: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)
