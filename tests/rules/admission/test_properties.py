"""Mutation is valid and idempotent for any pod and any annotations, and takes no time from the app."""

import copy

from hypothesis import given
from hypothesis import strategies as st

from steadypod import marks
from steadypod.rules.admission import admit
from steadypod_cli.analysis import templates
from tests.rules.admission import builders as b
from tests.rules.admission.builders import GRACE, grace_of, hooks_of, patched
from tests.rules.admission.strategies import containers, contexts, forged_pods, pods, seeded

LARGEST = 2**63 - 1
KILLING_PROBES = ("livenessProbe", "startupProbe")


def added_sleeps(before, after):
    """For each container, the seconds of sleep that it did not have before."""
    pairs = zip(hooks_of(before), hooks_of(after), strict=True)
    return [0 if old == new else new["sleep"]["seconds"] for old, new in pairs]


def without_what_may_change(pod, settings):
    pod = copy.deepcopy(pod)
    pod["metadata"].setdefault("annotations", {}).pop(marks.APPLIED, None)
    spec = pod["spec"]
    del spec[GRACE]
    for each in spec["containers"]:
        each.setdefault("lifecycle", {}).pop("preStop", None)
        if settings.readiness_path or settings.readiness_port or settings.unready_seconds:
            each.pop("readinessProbe", None)
    for each in spec["containers"] + spec.get("initContainers", []):
        for kind in KILLING_PROBES:
            each.get(kind, {}).pop(GRACE, None)
    for each in spec["tolerations"]:
        if each.get("tolerationSeconds") in (30, 300, settings.failover_seconds):
            each.pop("tolerationSeconds", None)
    return pod


@seeded(250)
@given(pods() | forged_pods, contexts())
def test_whatever_the_record_says_the_patch_is_safe_and_final(before, context):
    untouched = copy.deepcopy(before)
    after = patched(before, context)

    assert templates.patched(before, admit(before, context).patch) == after, "the command's own way"
    assert before == untouched
    assert admit(after, context).patch == []
    assert grace_of(before) <= grace_of(after) <= LARGEST
    assert all(
        hook["sleep"]["seconds"] <= grace_of(after) for hook in hooks_of(after) if "sleep" in (hook or ())
    )
    settings = context.settings
    assert without_what_may_change(after, settings) == without_what_may_change(before, settings)


@seeded(200)
@given(pods(), contexts())
def test_the_app_keeps_its_own_hooks_and_all_of_its_shutdown_time(before, context):
    after = patched(before, context)
    sleeps = added_sleeps(before, after)

    assert all(old in (None, new) for old, new in zip(hooks_of(before), hooks_of(after), strict=True))
    assert grace_of(after) == min(grace_of(before) + max(sleeps), LARGEST)
    for kind in KILLING_PROBES:
        for old, new, slept in zip(b.probes_of(before, kind), b.probes_of(after, kind), sleeps, strict=True):
            if old and (asked := context.settings.liveness_grace_seconds):
                assert new[GRACE] >= asked + min(slept, 2**31)
            elif old:
                assert new.get(GRACE) == (min(old[GRACE] + slept, LARGEST) if GRACE in old else None)


@seeded(150)
@given(pods(), containers("late", grace=0), st.booleans(), st.booleans(), contexts())
def test_what_is_injected_later_drains_as_if_it_had_been_there_all_along(before, extra, first, gate, context):
    def inject(pod):
        pod = b.injected(pod, extra, first=first)
        return b.with_spec(pod, readinessGates=[b.AWS_GATE]) if gate else pod

    in_two_passes = patched(inject(patched(before, context)), context)
    in_one_pass = patched(inject(before), context)

    assert hooks_of(in_two_passes) == hooks_of(in_one_pass)
    assert grace_of(in_two_passes) == grace_of(in_one_pass)
    for kind in KILLING_PROBES:
        assert b.probes_of(in_two_passes, kind) == b.probes_of(in_one_pass, kind)
    assert admit(in_two_passes, context).patch == []


@seeded(100)
@given(pods(), st.sampled_from([0, 1, 9, 25, 30, 600]), contexts())
def test_no_sleep_of_ours_outlasts_a_grace_period_that_another_webhook_sets(before, imposed, context):
    after = patched(b.with_spec(patched(before, context), **{GRACE: imposed}), context)
    longest = max(added_sleeps(before, after))

    assert grace_of(after) >= max(imposed, longest)
    assert admit(after, context).patch == []
