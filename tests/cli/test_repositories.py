"""`check` on a whole repository, with the real helm and kubectl."""

import json
import os
from pathlib import Path

import pytest
import yaml

from lab import tools
from tests.cli.builders import ON, SERVICE, budget, other, web

NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "annotations": ON}}
PATCH = other("apps/v1", "Deployment", replicas=1)
CHART = {
    "chart/Chart.yaml": [{"apiVersion": "v2", "name": "shop", "version": "1.0.0"}],
    "chart/values.yaml": [{"replicas": 3}],
    "chart/templates/web.yaml": yaml.dump(web({})).replace("replicas: 2", "replicas: {{ .Values.replicas }}"),
}
OVERLAYS = {
    "base/kustomization.yaml": [{"resources": ["web.yaml"]}],
    "base/web.yaml": [web({}), SERVICE],
    "prod/kustomization.yaml": [{"namespace": "prod", "resources": ["../base", "budget.yaml"]}],
    "prod/budget.yaml": [budget(maxUnavailable=0)],
    "test/kustomization.yaml": [
        {"namespace": "prod", "resources": ["../base"], "patches": [{"path": "one.yaml"}]}
    ],
    "test/one.yaml": [PATCH],
}


@pytest.fixture
def repository(steadypod, monkeypatch):
    monkeypatch.setenv("PATH", f"{tools.clients()}{os.pathsep}{os.environ['PATH']}")

    def check(contents, *arguments, output="json"):
        for name, content in contents.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(content if isinstance(content, str) else yaml.safe_dump_all(content))
        result = steadypod("check", *arguments or ".", "-o", output)
        return result.exit_code, json.loads(result.stdout) if output in ("json", "sarif") else result.stdout

    return check


def drains(report, by="file"):
    return {each[by]: each["forecast"]["drain"]["stock"]["verdict"] for each in report["workloads"]}


def test_charts_and_overlays_are_rendered_and_judged_apart(repository):
    code, report = repository(CHART | OVERLAYS)
    assert (code, report["errors"], report["unjudged"]) == (1, [], [])
    assert drains(report, "renderedBy") == {"chart": "errors", "prod": "blocked", "test": "outage"}
    assert list(drains(repository({}, "test")[1])) == ["test/kustomization.yaml"]


def test_sarif_points_at_a_charts_template_and_keeps_its_fingerprints(repository):
    def results(contents):
        return repository(contents, output="sarif")[1]["runs"][0]["results"]

    before = results(CHART)
    assert {each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in before} == {
        "chart/templates/web.yaml"
    }
    moved = results({"chart/templates/web.yaml": "# A comment\n" + CHART["chart/templates/web.yaml"]})
    prints = [[each["partialFingerprints"]["steadypod/v1"] for each in run] for run in (before, moved)]
    assert prints[0] == prints[1]
    assert len(set(prints[0])) == len(before) > 1


@pytest.mark.parametrize(
    "names",
    [
        ("prod/web.yaml", "test/web.yaml"),
        ("web-prod.yaml", "web-test.yaml"),
        ("prod/a/b.yaml", "test/a/b.yaml"),
    ],
)
def test_one_environments_budget_and_namespace_stay_its_own(repository, names):
    prod, test = names
    _, report = repository({prod: [web({}), budget(maxUnavailable=0), NAMESPACE], test: [web({})]})
    assert drains(report) == {prod: "blocked", test: "errors"}
    assert [each["optedIn"] for each in report["workloads"]] == [True, False]


def test_a_folder_with_no_workload_applies_to_those_beside_it(repository):
    contents = {"prod/apps/web.yaml": [web({})], "prod/budgets/web.yaml": [budget(maxUnavailable=0)]}
    _, report = repository(contents | {"test/apps/web.yaml": [web({})]})
    assert drains(report) == {"prod/apps/web.yaml": "blocked", "test/apps/web.yaml": "errors"}


def test_a_folder_whose_workload_is_not_judged_keeps_its_budget_too(repository):
    prod = [other("helm.toolkit.fluxcd.io/v2", "HelmRelease"), budget(maxUnavailable=0)]
    _, report = repository({"prod/all.yaml": prod, "test/web.yaml": [web({})]})
    assert drains(report) == {"test/web.yaml": "errors"}


UNJUDGED = {
    "a chart that needs a value": CHART | {"chart/templates/web.yaml": '{{ required "Set a" .Values.a }}'},
    "an overlay with a base elsewhere": {"a/kustomization.yaml": [{"resources": ["../absent"]}]},
    "a chart that renders nothing": CHART | {"chart/templates/web.yaml": ""},
    "a component out of use": {"a/kustomization.yaml": [{"kind": "Component"}]},
    "an autoscaler's patch": {
        "patch.yaml": [other("autoscaling/v2", "HorizontalPodAutoscaler", minReplicas=2)]
    },
    "a patch": {"patch.yaml": [PATCH]},
    "a template": {"web.yaml": CHART["chart/templates/web.yaml"]},
    "a release": {"web.yaml": [other("helm.toolkit.fluxcd.io/v2", "HelmRelease")]},
    "an Application": {"web.yaml": [other("argoproj.io/v1alpha1", "Application")]},
    "a Knative Service": {"web.yaml": [other("serving.knative.dev/v1", "Service", **web()["spec"])]},
    "a wrapper": {"web.yaml": [other("template.openshift.io/v1", "Template") | {"objects": [web()]}]},
}


@pytest.mark.parametrize("contents", UNJUDGED.values(), ids=UNJUDGED)
def test_what_cannot_be_judged_is_no_error_and_no_success(repository, contents):
    code, report = repository(contents)
    assert (code, report["errors"], len(report["unjudged"])) == (2, [], 1)
    assert repository({"z/clean.yaml": [web()]})[0] == 1
    assert "1 not judged" in repository({}, ".", "--fail-on=warning", output="text")[1]
    assert repository({}, ".", "--fail-on=warning")[0] == 0


def test_a_chart_that_is_named_has_to_render(repository, monkeypatch):
    code, report = repository(UNJUDGED["a chart that needs a value"], "chart")
    assert (code, "Set a" in report["errors"][0]["message"]) == (2, True)
    monkeypatch.setenv("PATH", "")
    assert "needs helm" in repository({}, "chart")[1]["errors"][0]["message"]


def test_nothing_piped_in_is_an_error(steadypod):
    result = steadypod("check", "-", stdin="")
    assert (result.exit_code, result.stderr) == (2, "error: <stdin>: it is empty\n")


@pytest.mark.parametrize("pattern", ["chart", "chart/", "./chart", "**/chart", "ch*"])
def test_exclude(repository, pattern):
    _, report = repository(CHART | {"web.yaml": [web()]}, ".", "--exclude", pattern)
    assert list(drains(report)) == ["web.yaml"]


def test_the_summary_groups_a_repeated_finding(repository):
    _, text = repository({f"{number}/web.yaml": [web({})] for number in range(30)}, output="summary")
    assert "warning no-drain in 30 workloads" in text
    assert len(text.splitlines()) < 15
