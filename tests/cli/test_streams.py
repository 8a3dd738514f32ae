"""The command as a process, in surroundings that are wrong."""

import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from lab.processes import STEADYPOD

SHOP = Path(__file__).with_name("shop.yaml")


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ('"$0" --version', 0, f"steadypod {version('steadypod')}"),
        ('COLUMNS=0 "$0" check "$1"', 1, "Deployment default/shop"),
        ('"$0" check "$1" >/dev/full', 2, "cannot write the output: No space"),
        ('"$0" check "$1" -o json >/dev/full', 2, "cannot write the output: No space"),
        ('"$0" preview "$1" >&-', 2, "standard output is closed"),
        ('"$0" check - <&-', 2, "<stdin>: it is closed"),
        ('"$0" check "$1" -o json | true', 0, ""),
        ('sed "s/: [0-9][0-9]*$/: 100000000000000000/" "$1" | "$0" check - -o json', 1, "workloads"),
        ('sed "s/: [0-9][0-9]*$/: 100000000000000000/" "$1" | "$0" preview - -o json', 0, "Pod"),
    ],
)
def test_there_is_a_result_or_one_line(line, code, said):
    done = subprocess.run(["sh", "-c", line, STEADYPOD, SHOP], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert said in done.stdout + done.stderr
    assert len(done.stderr.splitlines()) <= 1
