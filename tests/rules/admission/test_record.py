"""The record, second passes after other webhooks, and records that users copy or forge."""

import json

import pytest

from steadypod import marks
from steadypod.rules.admission import admit
from tests.rules.admission.builders import (
    AWS_GATE,
    GRACE,
    NOT_READY,
    UNREACHABLE,
    admitted,
    container,
    context,
    grace_of,
    hooks_of,
    http,
    injected,
    patched,
    pod,
    probe,
    probes_of,
    record_of,
    skips,
    sleep,
    tcp,
    with_record,
    with_spec,
)

HOOK = "containers[app].lifecycle.preStop"
PATH = {"readiness_path": "/readyz"}


def test_the_record_says_what_changed_and_from_what():
    assert json.loads(record_of(admitted(pod()))) == {
        "v": 1,
        "containers": ["app"],
        "changes": {
            HOOK: {"from": None, "to": sleep(10)},
            GRACE: {"from": 30, "to": 40},
            f"tolerations[{NOT_READY}].tolerationSeconds": {"from": 300, "to": 30},
            f"tolerations[{UNREACHABLE}].tolerationSeconds": {"from": 300, "to": 30},
        },
    }


def test_a_pod_that_needs_nothing_gets_no_record():
    assert admit(pod(container(hook=sleep(10))), context(None)).patch == []


@pytest.mark.parametrize("old_record", [{}, {marks.APPLIED: "{}"}])
def test_a_pod_near_the_annotation_limit_is_protected_without_a_record(old_record):
    bulk = {"bulk": "é" * 125 * 1024}
    after = admitted(pod(metadata={"annotations": bulk | old_record}))
    assert (after["metadata"]["annotations"], hooks_of(after)) == (bulk, [sleep(10)])
    assert admitted(after) == after


@pytest.mark.parametrize("first", [False, True])
def test_a_container_injected_later_is_covered_and_the_grace_period_rises_once(first):
    after = admitted(injected(admitted(pod()), container("late"), first=first))
    assert (hooks_of(after), grace_of(after)) == ([sleep(10), sleep(10)], 40)
    assert json.loads(record_of(after))["changes"][GRACE] == {"from": 30, "to": 40}


def test_a_gate_injected_later_lengthens_the_sleep():
    once = admitted(pod(container(livenessProbe=probe(grace=5))))
    after = admitted(with_spec(once, readinessGates=[AWS_GATE]))
    assert (hooks_of(after), grace_of(after)) == ([sleep(60)], 90)
    assert probes_of(after, "livenessProbe") == [probe(grace=65)]


def test_a_longer_sleep_injected_later_is_matched():
    after = admitted(injected(admitted(pod()), container("late", hook=sleep(25))))
    assert (hooks_of(after), grace_of(after)) == ([sleep(25), sleep(25)], 55)


@pytest.mark.parametrize(
    ("app", "settings"),
    [
        (container(ports={"http": 8080}), PATH),
        (container(readinessProbe=probe(http("/readyz"))), PATH),  # The first pass had nothing to set.
        (container(), PATH),  # It found no port.
        (container(), PATH | {"readiness_port": 8200}),
    ],
)
@pytest.mark.parametrize("first", [False, True])
def test_a_container_injected_later_is_never_taken_for_the_app(app, settings, first):
    agent = container("agent", ports={"agent": 8200}, readinessProbe=probe(http("/agent", 8200)))
    between = injected(admitted(pod(app), **settings), agent, first=first)
    after = admitted(between, **settings)
    assert probes_of(after) == probes_of(between)
    assert admitted(after, **settings) == after


@pytest.mark.parametrize(
    ("proxy", "path"), [("istio-proxy", "/app-health/app/readyz"), ("mesh", "/via/mesh")]
)
def test_a_probe_rewritten_after_the_first_pass_stays_so_without_a_warning(proxy, path):
    settings = PATH | {"unready_seconds": 10}
    between = injected(admitted(pod(container(readinessProbe=probe())), **settings), container(proxy))
    between["spec"]["containers"][0]["readinessProbe"] |= http(path, 15020)
    assert probes_of(admitted(between, **settings)) == probes_of(between)
    assert not any(skip.asked for skip in admit(between, context(**settings)).skips)


@pytest.mark.parametrize("imposed", [0, 25, 30])
def test_the_sleep_is_taken_back_when_another_webhook_leaves_no_room_for_it(imposed):
    after = admitted(with_spec(admitted(pod(), drain_seconds=60), **{GRACE: imposed}), drain_seconds=60)
    assert (hooks_of(after), grace_of(after)) == ([None], imposed)
    assert admitted(after, drain_seconds=60) == after
    (skip,) = skips(after, "drain", drain_seconds=60)
    assert "lower drain-seconds" in skip.reason


@pytest.mark.parametrize(
    ("imposed", "hook", "grace"), [(25, None, 25), (34, sleep(4), 34), (120, sleep(10), 130)]
)
def test_a_grace_period_that_another_webhook_sets_is_the_apps_to_keep(imposed, hook, grace):
    after = admitted(with_spec(admitted(pod()), **{GRACE: imposed}))
    assert (hooks_of(after), grace_of(after)) == ([hook], grace)
    assert admitted(after) == after


def test_a_second_pass_that_is_not_the_last_word_does_not_lengthen_the_sleep():
    gated = with_spec(admitted(pod()), readinessGates=[AWS_GATE])
    assert patched(gated, context(), is_last_word=False) == gated


def test_nor_does_it_add_a_first_sleep_that_a_cap_could_make_invalid():
    late = injected(admitted(pod(container(hook=http("/quit"))), drain_seconds=60), container("late"))
    assert hooks_of(patched(late, context(drain_seconds=60), is_last_word=False))[1] == sleep(30)


@pytest.mark.parametrize("grace", [30, 40, 500])
def test_a_record_copied_without_its_changes_does_not_stop_them(grace):
    after = admitted(with_record(pod(grace=grace), record_of(admitted(pod()))))
    assert (hooks_of(after), grace_of(after)) == ([sleep(10)], grace + 10)
    assert [each["tolerationSeconds"] for each in after["spec"]["tolerations"]] == [30, 30]


def test_a_copied_record_does_not_pass_an_edited_probe_off_as_a_meshs():
    record = record_of(admitted(pod(container(readinessProbe=probe())), **PATH))
    after = admitted(with_record(pod(container(readinessProbe=probe(tcp(81)))), record), **PATH)
    assert probes_of(after) == [probe(http("/readyz", 81))]


@pytest.mark.parametrize("claimed", [1, 0, -1, 499, 9999, True, 1.5, "1", None, {}])
def test_a_forged_record_never_lowers_the_grace_period(claimed):
    forgery = {HOOK: (None, sleep(5)), GRACE: (claimed, 500)}
    after = admitted(with_record(pod(container(hook=sleep(5)), grace=500), forgery))
    assert hooks_of(after) == [sleep(10)]
    assert 505 <= grace_of(after) <= 510


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "null",
        "[]",
        '{"changes":7}',
        '{"changes":{"x":7}}',
        '{"changes":{"x":{}}}',
        '{"containers":7}',
    ],
)
def test_garbage_is_no_record(text):
    assert admitted(with_record(pod(), text)) == admitted(pod())


@pytest.mark.parametrize("depth", [*range(249, 258), 5000])
def test_a_record_nested_to_the_limit_of_the_json_writer_does_no_harm(depth):
    text = '{"changes":{"x":{"from":0,"to":' + "[" * depth + "0" + "]" * depth + "}}}"
    assert hooks_of(admitted(with_record(pod(), text))) == [sleep(10)]
