"""A quick cut of `make twins`: the shapes that steadypod has most nearly harmed."""

import pytest

from lab.twins import matrix
from lab.twins.disruptions import DISRUPTIONS
from lab.twins.shapes import SHAPES

pytestmark = pytest.mark.disruptive

QUICK = {
    "lone",
    "lone-no-surge",
    "lone-statefulset",
    "service-of-one-member",
    "never-ready-quota",
    "do-not-disrupt",
}
QUICK |= {"cut-15s", "pod-deletion"}


def test_no_cell_is_worse_than_stock(cluster):
    result = matrix.run(
        cluster, *([each for each in table if each.name in QUICK] for table in (SHAPES, DISRUPTIONS))
    )
    print(result)
    assert result.faults == []
    # The controls: the instruments do see failures and second copies where there are some.
    lone = result.cells["cut-15s"]["lone"]
    assert lone.stock.failing > 10
    assert (lone.stock.doubled, bool(lone.ours.doubled)) == (0, True)
