"""The installation's configuration: defaults, the off switch, and namespaces to stay out of."""

import pytest

from steadypod.settings.config import Config
from steadypod.settings.levels import Level
from steadypod.settings.schema import Settings
from tests.rules.admission.builders import annotations, level

SHOPS_ONLY = '{"matchLabels": {"team": "shop"}}'


def namespace(team):
    return {"metadata": {"labels": {"team": team}, "annotations": annotations(drain_seconds=5)}}


def test_other_keys_are_the_farthest_level_of_settings():
    config = Config.parse({"paused": "false", "namespace-selector": "{}", "surge": "no", "enabld": "true"})
    resolved = config.resolve((), (), ())
    assert (resolved.settings.surge, resolved.sources) == (False, {"surge": Level.CHART})
    assert [(each.level, each.key) for each in resolved.problems] == [(Level.CHART, "steadypod.dev/enabld")]


@pytest.mark.parametrize("data", [{}, {"paused": "False"}, {"namespace-selector": " "}])
def test_it_runs_everywhere_unless_told_otherwise(data):
    config = Config.parse(data)
    assert config.resolve((), level(enabled=True), config.namespace_level(namespace("any"))).settings.enabled


@pytest.mark.parametrize(
    "data",
    [
        {"paused": "true"},
        {"paused": "ture"},
        {"namespace-selector": "team=shop"},
        {"namespace-selector": "null"},
        {"namespace-selector": '{"team": "shop"}'},
        {"namespace-selector": '{"matchLabels": ["team"]}'},
        {"namespace-selector": '{"matchExpressions": [{"key": "team", "operator": "Is"}]}'},
    ],
)
def test_pausing_or_an_unreadable_limit_opts_everything_out(data):
    config = Config.parse(data)
    assert config.paused
    assert config.resolve(level(enabled=True), (), ()).settings == Settings()


@pytest.mark.parametrize(
    ("where", "enabled"), [(namespace("shop"), True), (namespace("bank"), False), (None, False)]
)
def test_a_workload_cannot_opt_in_outside_the_selected_namespaces(where, enabled):
    config = Config.parse({"namespace-selector": SHOPS_ONLY})
    settings = config.resolve((), level(enabled=True), config.namespace_level(where)).settings
    assert (settings.enabled, settings.drain_seconds) == (enabled, 5 if enabled else None)


@pytest.mark.parametrize(("now", "paused"), [(99, True), (100, False)])
def test_the_pause_of_an_uninstall_ends_by_itself(now, paused):
    config_map = {"metadata": {"annotations": {"steadypod.dev/settling-until": "1970-01-01T00:01:40Z"}}}
    assert Config.of(config_map, now).paused is paused
