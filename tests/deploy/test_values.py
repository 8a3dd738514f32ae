"""The chart as Helm alone sees it."""

import json
import re
from pathlib import Path

import pytest
import yaml

from lab import tools
from lab.generate.kustomize import CHART, template
from lab.paths import ROOT
from lab.shell import CommandError, run
from steadypod.settings.config import Config
from steadypod.settings.levels import resolve

EVERY_OPTION = f"--values={Path(__file__).with_name('every-option.yaml')}"
SWITCHES = [True, False, 0, 1, "True", " yes ", "OFF", "'true'", 2, "ture", ""]
SECONDS = [0, 10, 3600, "0", " 10 ", "10s", "2M", "1m30s", "1.5m", "2 minutes", "1h", "60m", "3600", "10.0"]
NOT_SECONDS = [-1, 3601, 1.5, True, "3601", "61m", "2h", "1d", "1.5", "1.5s", "500ms", "ten", ""]
TYPED = {
    "surge": SWITCHES,
    "drain-seconds": SECONDS + NOT_SECONDS,
    "unready-seconds": [0, 1, "0", "0s", "01s"],
    "keep-failed-seconds": [31_536_000, "365d", "366d", "7 days", 31_536_001],
    "readiness-path": ["/readyz", "ready?a=%20", "/a b", "off", "http://app/ready", "app:80/x", "/5%", ""],
    "readiness-port": [8080, "8080", "HTTP", "web-2", 0, "0", 65536, "65536", "1-2", "a_b", "a" * 16],
}


def refusal(*options):
    with pytest.raises(CommandError) as raised:
        template(*options)
    return raised.value.output


def config(*options):
    return Config.parse(yaml.safe_load(template("--show-only=templates/config.yaml", *options))["data"])


@pytest.mark.parametrize("options", [(), (EVERY_OPTION,)], ids=["defaults", "every option"])
def test_the_chart_lints_and_always_renders_the_same(options):
    run(tools.clients() / "helm", "lint", "--strict", CHART, *options)
    assert template(*options) == template(*options)


def test_the_schema_refuses_just_the_defaults_that_steadypod_would_ignore():
    # One run of Helm judges a value of every setting.
    for turn in range(max(map(len, TYPED.values()))):
        defaults = {name: values[turn] for name, values in TYPED.items() if turn < len(values)}
        ignored = {
            name
            for name, value in defaults.items()
            if resolve(chart=Config.parse({name: str(value)}).defaults).problems
        }
        option = f"--set-json=defaults={json.dumps(defaults)}"
        if ignored:
            assert set(re.findall(r"'/defaults/([\w-]+)'", refusal(option))) == ignored, defaults
        else:
            assert not resolve(chart=config(option).defaults).problems, defaults


def test_defaults_reach_steadypod_as_typed_and_null_unsets_one(tmp_path):
    (tmp_path / "values.yaml").write_text(
        "defaults: {drain-seconds: 2m, keep-failed-seconds: 31536000, surge: false, failover-seconds: null}"
    )
    resolved = resolve(chart=config("--values", tmp_path / "values.yaml").defaults)
    assert not resolved.problems
    assert resolved.settings.model_dump(exclude_defaults=True) == {
        "drain_seconds": 120,
        "keep_failed_seconds": 31_536_000,
        "surge": False,
    }


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("defaults.drain-second=5", "'drain-second' not allowed"),
        ("defaults.drain-seconds=soon", "must be 'whole seconds, such as 10, 10s or 2m'"),
        ("defaults.drain-seconds=2h", "must be 'from 0 to 3600 seconds'"),
        ("webhook.replica=3", "'replica' not allowed"),
        ("namespaceSelector.team=shop", "'team' not allowed"),
        ("paused=no", "want boolean"),
    ],
)
def test_a_bad_value_is_refused_with_a_reason(value, message):
    assert message in refusal("--set", value)


def pods(*options):
    rendered = (each for each in yaml.safe_load_all(template(*options)) if "template" in each.get("spec", {}))
    return {each["metadata"]["name"]: each["spec"]["template"] for each in rendered}


def test_every_pod_gets_the_digest_the_labels_and_the_environment():
    digest = f"sha256:{'0' * 64}"
    found = pods(EVERY_OPTION, f"--set=image.digest={digest}")
    assert len(found) == 5
    for pod in found.values():
        (container,), labels = pod["spec"]["containers"], pod["metadata"]["labels"]
        assert container["image"] == f"example.com/steadypod@{digest}"
        assert container["env"][-1]["name"] == "NO_PROXY"
        assert (labels["team"], labels["example.com/cost"]) == ("platform", "1")
        assert labels["app.kubernetes.io/name"].startswith("steadypod")


@pytest.mark.parametrize(
    ("values", "ports"),
    [("hostNetwork=false", [8080, 10250]), ("hostNetwork=true", [10261, 10260]), ("port=9443", [8080, 9443])],
)
def test_the_webhooks_ports(values, ports):
    (container,) = pods(f"--set=webhook.{values}")["steadypod-webhook"]["spec"]["containers"]
    assert [each["containerPort"] for each in container["ports"]] == ports
    assert {f"--metrics-port={ports[0]}", f"--port={ports[1]}"} <= set(container["args"])


@pytest.mark.parametrize("page", sorted((ROOT / "docs/platforms").iterdir()), ids=lambda page: page.stem)
def test_each_platforms_values_render(page):
    (values,) = set(re.findall(r"examples/values/\w+\.yaml", page.read_text()))
    assert template("--values", ROOT / values) != template()
