"""Runs the named benchmarks, or all of them."""

import importlib
import signal
import sys

from lab.shell import LabError, say

NAMES = (
    "cli",
    "webhook",
    "operator",
    "install",
    "rollouts",
    "opt_in",
    "recreate",
    "drain",
    "failover",
    "faults",
    "soak",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(NAMES):
        raise LabError(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}.")
    for name in names or [name for name in NAMES if name != "soak"]:
        say(f"benchmark: {name}")
        importlib.import_module(f"lab.bench.{name}").main()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up then too.
    try:
        main(sys.argv[1:])
    except LabError as error:
        sys.exit(f"lab: {error}")
