"""The twins' judge sees each kind of harm, and nothing in noise."""

from dataclasses import replace

import pytest

from lab.twins.judge import Slower, faults
from lab.twins.observer import Measured
from lab.twins.shapes import Shape

STOCK = Measured(failing=10, doubled=1, took=3, pods=1, ready=1, kept=1)


def judged(shape=Shape("lone", singleton=True), *, forecast="", **ours):  # noqa: B008
    ours = replace(STOCK, **ours)
    terms = {"rounds": 1, "hopeful": False, "luck": 0, "must_keep_pods": True, "forecast": forecast}
    return list(faults(shape, STOCK, ours, **terms))


@pytest.mark.parametrize(
    "harm",
    [
        {"failing": 17},
        {"failing": 1, "forecast": "safe"},
        {"failing": 0, "forecast": "outage"},
        {"forecast": "blocked"},
        {"doubled": 9},
        {"took": 12},
        {"took": None},
        {"pods": 2},
        {"ready": 0},
        {"kept": 0},
        {"marks": ["app-1"]},
    ],
    ids=str,
)
def test_each_harm_is_one_fault(harm):
    (fault,) = judged(**harm)
    assert isinstance(fault, Slower) is (harm.keys() < {"failing", "doubled", "took"})


def test_noise_and_the_stated_costs_are_none():
    assert judged(failing=16, doubled=5, took=7) == []
    assert judged(Shape("lone"), doubled=20, took=25) == []
