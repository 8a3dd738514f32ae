import json
import re
import shutil
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from lab import tools
from lab.control_plane import LOOPBACK
from lab.generate.kustomize import CHART, template
from lab.paths import ROOT
from lab.shell import run

CASES = Path(__file__).with_name("alerts.test.yaml")
ALERTS = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
RULES = ALERTS["groups"][0]["rules"]
DASHBOARD = json.loads((CHART / "files/dashboard.json").read_text())
PANEL_QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
MANUAL = ROOT / "docs/operating.md"


@pytest.fixture
def promtool():
    if not (shutil.which("promtool") or shutil.which("apt-get")):
        pytest.skip("install promtool")
    return tools.promtool()


def test_each_alert_fires_when_it_should_and_only_then(promtool):
    run(promtool, "test", "rules", CASES)
    assert set(re.findall(r'alertname="(\w+)"', CASES.read_text())) == {rule["alert"] for rule in RULES}


def test_the_dashboard_asks_valid_queries(promtool, tmp_path):
    queries = [each.replace("$__rate_interval", "5m") for each in PANEL_QUERIES]
    rules = [{"record": f"panel{number}", "expr": each} for number, each in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    assert f"{len(rules)} rules found" in run(promtool, "check", "rules", tmp_path / "rules.yaml")


def test_the_chart_ships_the_alerts_and_the_dashboard_and_scrapes_both_parts():
    rendered = yaml.safe_load_all(template("--values", Path(__file__).with_name("every-option.yaml")))
    objects = {(each["kind"], each["metadata"]["name"]): each for each in rendered}
    assert objects["PrometheusRule", "steadypod"]["spec"] == ALERTS
    assert json.loads(objects["ConfigMap", "steadypod-dashboard"]["data"]["steadypod.json"]) == DASHBOARD
    monitor = objects["ServiceMonitor", "steadypod"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    for name in ("steadypod-operator", "steadypod-webhook"):
        service = objects["Service", name]
        assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
        assert monitor["spec"]["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


def test_every_metric_in_use_is_exported_and_every_export_is_documented(operator, webhook):
    exported = {}
    for process in (operator, webhook):
        text = httpx.get(f"http://{LOOPBACK}:{process.metrics_port}/metrics", trust_env=False).text
        for family in text_string_to_metric_families(text):
            name = family.name + ("_total" if family.type == "counter" else "")
            exported.setdefault(name, set()).update(*(sample.labels.items() for sample in family.samples))

    for query in [rule["expr"] for rule in RULES] + PANEL_QUERIES:
        used = re.findall(r"\b((?:steadypod|process)_\w+)(\{.*?\})?", query)
        assert used, query
        for name, selector in used:
            assert name.removesuffix("_bucket") in exported, query
            # A series must be there before its first event, or increase() misses that.
            for label, values in re.findall(r'(state|outcome)=~?"(.*?)"', selector):
                if name == "steadypod_namespace_workloads":  # A gauge, with series only for what there is.
                    continue
                assert {(label, value) for value in values.split("|")} <= exported[name], query

    documented = set(re.findall(r"^\| `(steadypod_\w+)", MANUAL.read_text(), re.MULTILINE))
    assert documented == {name for name in exported if name.startswith("steadypod_")}
