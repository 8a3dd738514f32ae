"""Charts and overlays, rendered by the user's own helm and kubectl."""

import re
import subprocess
from pathlib import Path

from steadypod_cli.manifests import files
from steadypod_cli.manifests.located import InputError, Location

_LONGEST_SECONDS = 60
_LONGEST_COMPLAINT = 400


def chart(folder: Path, namespace: str) -> str:
    """With its default values, under the name of its folder."""
    release = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:53].strip("-") or "release"
    options = ("--skip-tests", f"--namespace={namespace}")
    return _output(folder, "helm", "template", release, folder.resolve(), *options)


def overlay(folder: Path) -> str:
    """Like Flux, it lets a kustomization name a file outside its folder."""
    return _output(folder, "kubectl", "kustomize", folder.resolve(), "--load-restrictor=LoadRestrictionsNone")


def _output(folder: Path, *command: str | Path) -> str:
    name, program = files.name_of(folder), f"{command[0]} {command[1]}"
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LONGEST_SECONDS
        )
    except OSError as error:
        raise InputError(Location(name), f"rendering it needs {command[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise InputError(Location(name), f"{program} did not end within {_LONGEST_SECONDS} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")
        complaint = " ".join(re.split(r"(?im)^error: ", said, maxsplit=1)[-1].split())
        raise InputError(Location(name), f"{program} failed: {complaint[:_LONGEST_COMPLAINT]}")
    return files.decoded(done.stdout, name)
