"""The nearest valid annotation wins, and the rest are reported."""

import pytest
from hypothesis import given

from lab.generate import settings_page
from steadypod import marks
from steadypod.settings.levels import OPENSHIFT_LIVENESS_GRACE, Level, pick, resolve, settings_of
from steadypod.settings.schema import NAMES, Settings
from tests.rules.admission.builders import annotations, level
from tests.rules.admission.strategies import arbitrary_annotations, seeded

# For each setting: its default, and two values that differ.
SETTINGS = {
    "enabled": (False, True, False),
    "dry-run": (False, True, False),
    "drain-seconds": (None, 0, 20),
    "readiness-path": (None, "/near", "/far"),
    "readiness-port": (None, "http", 8080),
    "unready-seconds": (None, 5, 20),
    "liveness-grace-seconds": (None, 5, 20),
    "failover-seconds": (None, 0, 20),
    "fast-failover": (True, False, True),
    "surge": (True, False, True),
    "surge-timeout-seconds": (None, 5, 20),
    "move-crashloops": (False, True, False),
    "force-delete": (False, True, False),
    "keep-failed-seconds": (3600, 0, 20),
}


def test_the_defaults():
    assert resolve().settings.model_dump(by_alias=True) == {name: each[0] for name, each in SETTINGS.items()}


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize(("depth", "source"), list(enumerate(Level)))
def test_the_nearest_level_wins(name, depth, source):
    _, near, far = SETTINGS[name]
    resolved = resolve(*[()] * depth, level(**{name: near}), *[level(**{name: far})] * (3 - depth))
    assert getattr(resolved.settings, NAMES[name]) == near
    assert resolved.sources == {name: source}


def test_the_levels_in_order():
    assert list(Level) == ["pod template", "workload", "namespace", "chart defaults"]


def test_each_setting_finds_its_own_level():
    settings = resolve(level(surge=False), level(drain_seconds=5), level(enabled=True)).settings
    assert (settings.surge, settings.drain_seconds, settings.enabled) == (False, 5, True)


def test_a_bad_value_falls_back_to_the_next_level_and_is_reported():
    resolved = resolve((), level(drain_seconds="soon"), level(drain_seconds=20))
    assert (resolved.settings.drain_seconds, resolved.sources) == (20, {"drain-seconds": Level.NAMESPACE})
    assert [str(problem) for problem in resolved.problems] == [
        'Ignoring "steadypod.dev/drain-seconds": "soon" on the workload: '
        'use whole seconds, such as "10", "10s" or "2m".'
    ]


@pytest.mark.parametrize(
    ("key", "nearest"),
    [
        ("steadypod.dev/enable", "enabled"),
        ("steadypod.dev/Enabled", "enabled"),
        ("steadypod.dev/drain", "drain-seconds"),
        ("steadypod.dev/drainSeconds", "drain-seconds"),
        ("steadypod.dev/dry_run", "dry-run"),
        ("steadypod.io/enabled", "enabled"),
        ("steadypod.dev.enabled", "enabled"),
        ("SteadyPod/surge", "surge"),
        ("stedypod.dev/enabled", "enabled"),
        ("steady-pod.dev/enabled", "enabled"),
    ],
)
def test_a_misspelt_key_is_ignored_and_the_nearest_is_named(key, nearest):
    resolved = resolve(pick({key: "true"}))
    (problem,) = resolved.problems
    assert problem.fix.endswith(f"the nearest is steadypod.dev/{nearest}")
    assert resolved.settings == Settings()


@pytest.mark.parametrize(
    "key", [*sorted(marks.ANNOTATIONS), "dapr.io/enabled", "devpod.dev/enabled", "enabled"]
)
def test_our_own_marks_and_others_annotations_are_not_settings(key):
    assert pick({key: "true"}) == ()


@pytest.mark.parametrize(("ours", "seconds"), [("5", 5), ("soon", 9)])
def test_our_name_comes_before_openshifts(ours, seconds):
    both = {OPENSHIFT_LIVENESS_GRACE: "9"} | annotations(liveness_grace_seconds=ours)
    assert resolve(pick(both)).settings.liveness_grace_seconds == seconds


def test_a_flood_of_annotations_is_cut_down_and_hides_no_setting():
    # Mutating webhooks run before validation, so not even a key's length is limited.
    flood = {f"steadypod.dev/a{n}{'x' * 5000}": "y" * 5000 for n in range(100)}
    picked = pick(flood | annotations(enabled=True))
    assert len(str(picked)) < 20_000
    assert resolve(picked).settings.enabled


@seeded(200)
@given(arbitrary_annotations)
def test_any_annotation_is_either_used_or_reported_in_one_short_line(anything):
    picked = pick(anything)
    resolved = resolve(picked)
    used = {key for key, _ in picked} - {problem.key for problem in resolved.problems}
    assert used - {OPENSHIFT_LIVENESS_GRACE} <= {marks.PREFIX + name for name in resolved.sources}
    assert all(str(problem).isprintable() and len(str(problem)) < 1000 for problem in resolved.problems)


def test_the_reference_page_is_current():
    page = settings_page.PAGE.read_text()
    assert page == settings_page.refreshed(page), "run: .venv/bin/python -m lab.generate.settings_page"


def test_thousands_of_lookalikes_are_not_all_judged_and_hide_no_setting(monkeypatch):
    judged = []
    monkeypatch.setattr("steadypod.settings.levels._is_near_miss", judged.append)
    annotations = {f"team-{number}.example/surge": "x" for number in range(5000)}
    assert pick(annotations | {"steadypod.dev/enabled": "true"}) == (("steadypod.dev/enabled", "true"),)
    assert len(judged) < 32


@pytest.mark.parametrize(
    ("label", "annotation", "enabled", "reported"),
    [
        ("true", None, True, False),
        ("false", None, False, False),
        ("true", "yes", True, False),
        ("true", "false", False, True),
        ("false", "true", True, True),
        ("maybe", None, False, True),
    ],
)
def test_the_label_opts_in_too_and_the_annotation_wins(label, annotation, enabled, reported):
    key = "steadypod.dev/enabled"
    metadata = {"labels": {key: label}, "annotations": {key: annotation} if annotation else {}}
    resolved = resolve(workload=settings_of({"metadata": metadata}))
    assert (resolved.settings.enabled, bool(resolved.problems)) == (enabled, reported)
