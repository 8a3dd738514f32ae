"""Each hold and each failover is timed once."""

from prometheus_client import REGISTRY

from steadypod_operator.durations import Durations
from tests.rules.builders import CORDONED, NOW, SILENT, pod, released, world


def timed(metric, *snapshots):
    """The count and the sum that these passes add, at 10 s apart."""

    def totals():
        return [REGISTRY.get_sample_value(f"steadypod_{metric}_seconds_{each}") for each in ("count", "sum")]

    before, durations = totals(), Durations()
    for number, snapshot in enumerate(snapshots):
        durations.note(snapshot, NOW + 10 * number)
    return [after - first for after, first in zip(totals(), before, strict=True)]


def test_a_hold_lasts_until_its_pod_goes():
    held, over = world(released(age=5), n1=CORDONED), world(pod("new", "n2"))
    assert timed("hold", held, held, over, over) == [1, 25]


def test_a_failover_lasts_until_the_replacement_is_available():
    lost = released(age=5, cause="silent-node")
    waiting, replaced = world(lost, n1=SILENT), world(lost, pod("new", "n2"), n1=SILENT)
    assert timed("failover", waiting, replaced, replaced) == [1, 15]
    assert timed("failover", waiting, world(pod())) == [0, 0], "a false alarm is no failover"
