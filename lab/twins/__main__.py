"""Runs the named shapes against the named disruptions; by default, all of each. "agent" adds the agent."""

import signal
import sys

from lab import lifecycle
from lab.shell import LabError
from lab.twins import matrix
from lab.twins.disruptions import DISRUPTIONS
from lab.twins.shapes import SHAPES


def main(names: list[str]) -> bool:
    known = ["agent", *(each.name for each in SHAPES), *(each.name for each in DISRUPTIONS)]
    if unknown := set(names) - set(known):
        raise LabError(f"There is no shape or disruption {min(unknown)!r}. Choose from: {', '.join(known)}.")
    shapes = [each for each in SHAPES if each.name in names] or SHAPES
    disruptions = [each for each in DISRUPTIONS if each.name in names] or DISRUPTIONS
    with lifecycle.session(*[lifecycle.WITH_AGENT] * ("agent" in names)) as cluster:
        result = matrix.run(cluster, shapes, disruptions)
    print(result)
    return not result.faults


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up then too.
    try:
        sys.exit(0 if main(sys.argv[1:]) else 1)
    except LabError as error:
        sys.exit(f"lab: {error}")
