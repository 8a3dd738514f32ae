"""Findings, forecasts and formats."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab import manifests
from lab.paths import ROOT
from steadypod_cli.analysis.findings import IGNORE, RULES
from tests.cli.builders import (
    DISK,
    GRACE,
    ON,
    SERVICE,
    budget,
    claim,
    ingress,
    other,
    probe,
    service,
    sleeps,
    web,
)

SHOP = Path(__file__).with_name("shop.yaml")


def rules_of(workload):
    return [finding["rule"] for finding in workload["findings"]]


NLB = {"service.beta.kubernetes.io/aws-load-balancer-type": "nlb-ip"}
PROXY = {"name": "sql", "image": "gcr.io/cloud-sql-proxy"}
KEDA = other("keda.sh/v1alpha1", "ScaledObject", scaleTargetRef={"name": "web"}, minReplicaCount=4)
JOB = other("batch/v1", "Job", "nightly", template=web()["spec"]["template"])
FOUND = [
    ("no-drain", [web({})], 'steadypod.dev/enabled: "true"'),
    ("no-drain", [web({}), SERVICE, ingress("alb")], 'steadypod.dev/drain-seconds: "60"'),
    ("no-drain", [web(ON | {"steadypod.dev/dry-run": "true"})], 'steadypod.dev/dry-run: "false"'),
    ("slow-failover", [web(pod_annotations={"steadypod.dev/enabled": "false"})], "Annotate the pod template"),
    ("no-drain", [web(pod_spec={GRACE: 0})], f"Remove {GRACE}"),
    ("short-drain", [web(), service(NLB)], 'steadypod.dev/drain-seconds: "120"'),
    ("short-drain", [web(app=sleeps(5)), SERVICE, ingress("gce")], f"40 s, and set {GRACE}: 70"),
    ("sleep-uses-up-grace", [web(app=sleeps(30))], f"{GRACE}: 60"),
    ("sidecar-dies-first", [web({}, app=sleeps(10), sidecar=PROXY)], "restartPolicy: Always"),
    ("no-readiness-probe", [web(app={"readinessProbe": None})], 'steadypod.dev/readiness-port: "8080"'),
    ("liveness-style-readiness", [web(app={"readinessProbe": probe("/healthz")})], "readiness-path"),
    ("slow-readiness", [web(app={"readinessProbe": probe(periodSeconds=20)})], "unready-seconds"),
    (
        "slow-hang-restart",
        [web(app={"livenessProbe": probe()}, pod_spec={GRACE: 600})],
        "liveness-grace-seconds",
    ),
    ("slow-failover", [web({})], 'steadypod.dev/enabled: "true"'),
    ("recreate-downtime", [web(strategy=manifests.RECREATE)], "RollingUpdate"),
    (
        "rolling-downtime",
        [web(replicas=1, strategy={"rollingUpdate": {"maxUnavailable": 1}})],
        "maxUnavailable: 0",
    ),
    ("budget-blocks-drain", [web(), budget(maxUnavailable=0)], "maxUnavailable: 1"),
    ("budget-blocks-drain", [web({}, replicas=1), budget(minAvailable=1)], "steadypod.dev/enabled"),
    (
        "budget-blocks-drain",
        [web(replicas=3, kind="StatefulSet"), budget(minAvailable="67%")],
        "maxUnavailable",
    ),
    ("budget-blocks-drain", [web(), budget(minAvailable=1), budget("b", minAvailable=1)], "Keep one"),
    ("budget-pins-node", [web(replicas=1), budget(minAvailable=1)], "maxUnavailable: 1"),
    ("budget-blocks-drain", [web(), budget(maxUnavailable=1), JOB], "Narrow its selector"),
    ("budget-blocks-drain", [web(), budget(minAvailable=3)], "maxUnavailable: 1"),
    ("rolling-downtime", [web(kind="DaemonSet"), service(internalTrafficPolicy="Local")], "maxSurge: 1"),
    ("rollout-deadlock", [web(replicas=1, pod_spec=DISK), claim("ReadWriteOnce")], "Recreate"),
    ("unready-pods-served", [web(), service(publishNotReadyAddresses=True)], "Remove"),
    ("outage", [web(replicas=1)], "Add a replica"),
    ("bad-annotation", [web(ON | {"steadypod.dev/drain-second": "5"})], "steadypod.dev/drain-seconds"),
    ("bad-annotation", [web(pod_annotations={"steadypod.dev/surge": "maybe"})], '"true" or "false"'),
    ("bad-annotation", [web(ON | {IGNORE: "no-drian"})], "no-drain"),
    ("ineffective-annotation", [web(ON | {"steadypod.dev/liveness-grace-seconds": "5"})], "Add one"),
]


@pytest.mark.parametrize(("rule", "objects", "fix"), FOUND, ids=[each[0] for each in FOUND])
def test_a_finding_names_its_fix_and_following_that_clears_it(check, rule, objects, fix):
    [finding] = [each for each in check(*objects)["findings"] if each["rule"] == rule]
    assert fix in finding["fix"]
    if finding["fix"].startswith("Annotate the Deployment"):
        workload = json.loads(json.dumps(objects[0]))
        workload["metadata"]["annotations"] |= dict(
            re.findall(r'(steadypod.dev/\S+): "(.*?)"', finding["fix"])
        )
        assert rule not in rules_of(check(workload, *objects[1:]))


def test_every_rule_is_tested_and_documented():
    documented = re.findall(
        r"^\| `([a-z-]+)` \| (?:error|warning|info)", (ROOT / "docs/commands.md").read_text(), re.M
    )
    assert {rule for rule, _, _ in FOUND} == set(RULES) == set(documented)


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param([web(), SERVICE, ingress("nginx"), budget(minAvailable=1)], id="opted in"),
        pytest.param([web(app=sleeps(10), sidecar=PROXY)], id="steadypod makes the sidecar sleep"),
        pytest.param(
            [web(ON | {IGNORE: "outage"}, replicas=1), budget(maxUnavailable=1)], id="lone by choice"
        ),
        pytest.param([web(replicas=1), budget(minAvailable=2), KEDA], id="KEDA keeps four"),
        pytest.param([web(app={"ports": None, "readinessProbe": None})], id="a worker"),
        pytest.param([web({}, kind="StatefulSet"), service(clusterIP="None")], id="a database"),
        pytest.param([web({}, kind="DaemonSet"), service(ports=[{"name": "metrics"}])], id="an exporter"),
        pytest.param([web(), service(type="NodePort"), ingress("alb")], id="a balancer to node ports"),
        pytest.param([web({IGNORE: "No-Drain, slow-failover"})], id="silenced"),
        pytest.param(
            [
                web({}),
                {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "annotations": ON}},
            ],
            id="its namespace opted in",
        ),
    ],
)
def test_there_is_nothing_to_say_of(check, objects):
    assert rules_of(check(*objects)) == []


def test_a_finding_points_at_the_line_to_change(steadypod):
    lines = (
        SHOP.read_text().replace("minAvailable: 1", "minAvailable: 100%").replace('"6"', "soon").splitlines()
    )
    [shop] = json.loads(steadypod("check", "-", "-o", "json", stdin="\n".join(lines)).stdout)["workloads"]
    assert {each["rule"]: lines[each["line"] - 1].strip() for each in shop["findings"]} == {
        "bad-annotation": "steadypod.dev/unready-seconds: soon",
        "budget-blocks-drain": "minAvailable: 100%",
        "short-drain": "- name: app",
    }


@pytest.mark.parametrize(
    ("objects", "scenario", "stock", "protected"),
    [
        ([web({})], "rollout", "errors", "safe"),
        ([web({}, app=sleeps(10))], "rollout", "safe", "safe"),
        ([web({}, app={"lifecycle": {"preStop": probe()}})], "rollout", "unknown", "safe"),
        ([web({}, app=sleeps("25 && nginx -s quit"), pod_spec={GRACE: 60})], "rollout", "safe", "safe"),
        (
            [web({}), service(selector={"app": "web", "pod-template-hash": "a"})],
            "rollout",
            "unknown",
            "unknown",
        ),
        (
            [web({}, replicas=1), service(selector={"app": "web", "pod-template-hash": "a"})],
            "drain",
            "outage",
            "safe",
        ),
        (
            [web({}, replicas=1, kind="Rollout") | {"apiVersion": "argoproj.io/v1alpha1"}],
            "drain",
            "outage",
            "safe",
        ),
        ([web({}, app={"readinessProbe": None})], "rollout", "errors", "errors"),
        ([web({}, strategy=manifests.RECREATE)], "rollout", "outage", "outage"),
        ([web({}, replicas=1)], "drain", "outage", "safe"),
        ([web({"steadypod.dev/surge": "false"}, replicas=1)], "drain", "outage", "outage"),
        ([web({}, replicas=1, pod_spec=DISK)], "drain", "outage", "outage"),
        ([web({}), budget(maxUnavailable=0)], "drain", "blocked", "blocked"),
    ],
)
def test_the_verdict(check, objects, scenario, stock, protected):
    forecast = check(*objects)["forecast"][scenario]
    assert (forecast["stock"]["verdict"], forecast["steadypod"]["verdict"]) == (stock, protected)


@pytest.mark.parametrize(
    ("workload", "column", "traffic", "replacement"),
    [
        (web({}), "stock", 50, 351),
        (web({"steadypod.dev/fast-failover": "false"}), "steadypod", 50, 82),
        (web({}), "steadypod", 3, 9.1),
        (web({}, kind="StatefulSet"), "steadypod", 3, None),
        (web({}, pod_spec=DISK), "stock", 50, None),
    ],
)
def test_the_loss_of_a_node_is_forecast_within_a_tenth_of_what_was_measured(
    check, workload, column, traffic, replacement
):
    outlook = check(workload)["forecast"]["node-loss"][column]
    assert outlook["trafficSeconds"] == traffic
    assert outlook["recoverySeconds"] == (replacement and pytest.approx(replacement, rel=0.1))


def test_a_hang_lasts_as_long_as_the_probes_and_the_grace_period(check):
    workload = web(
        {"steadypod.dev/liveness-grace-seconds": "5"}, app={"livenessProbe": probe()}, pod_spec={GRACE: 600}
    )
    hang = check(workload)["forecast"]["hang"]
    assert hang["stock"]["trafficSeconds"] == 3
    assert (hang["stock"]["recoverySeconds"], hang["steadypod"]["recoverySeconds"]) == (30 + 600, 30 + 10 + 5)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ([], 1),
        (["--fail-on", "warning"], 1),
        (["--fail-on", "error"], 0),
        (["--fail-on", "never"], 0),
        (["--ignore", "no-drain"], 1),
        (["--ignore", "no-drain", "--fail-on", "warning"], 0),
        (["--ignore", "no-drain,slow-failover"], 0),
        (["--ignore", "nonsense"], 2),
    ],
)
def test_the_exit_code(steadypod, options, code):
    assert steadypod("check", "-", *options, stdin=yaml.dump(web({}))).exit_code == code


def test_sarif_gives_code_scanning_a_rule_a_file_and_a_line(steadypod):
    Path("my shop.yaml").write_text(SHOP.read_text())
    [run] = json.loads(steadypod("check", "my shop.yaml", "-o", "sarif").stdout)["runs"]
    [result] = run["results"]
    assert (result["ruleId"], result["level"]) == ("short-drain", "warning")
    assert result["ruleId"] in {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20shop.yaml"},
        "region": {"startLine": SHOP.read_text().splitlines().index("        - name: app") + 1},
    }


@pytest.mark.parametrize("command", ["check", "preview"])
def test_the_text_fits_80_columns(steadypod, command):
    objects = [each for _, objects, _ in FOUND for each in objects]
    lines = steadypod(command, "-", stdin=yaml.safe_dump_all(objects)).stdout.splitlines()
    assert 60 < max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("main", {"kubernetes", "pydantic", "steadypod_cli.terminal"}),
        ("check.command", {"kubernetes", "aiohttp"}),
    ],
)
def test_a_command_imports_only_what_it_needs(module, unwanted):
    code = f"import sys, steadypod_cli.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert unwanted.isdisjoint(loaded.split())


def test_a_statefulset_with_no_budget_may_lose_all_its_pods_in_one_drain(check):
    def verdict(*more):
        return check(web({}, kind="StatefulSet"), *more)["forecast"]["drain"]["steadypod"]["verdict"]

    assert (verdict(), verdict(manifests.budget("web", maxUnavailable=1))) == ("unknown", "safe")
