"""A forecast is "safe" only where nothing in the manifests says otherwise."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab import manifests
from tests.cli.builders import DISK, ON, SERVICE, budget, claim, ingress, other, probe, service, web

GATEWAY_API = "gateway.networking.k8s.io/v1"
ROUTE = other(
    GATEWAY_API, "HTTPRoute", parentRefs=[{"name": "web"}], rules=[{"backendRefs": [{"name": "web"}]}]
)
BINDING = other("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", serviceRef={"name": "web"}, targetType="ip")
LONG = ON | {"steadypod.dev/drain-seconds": "120"}
PINNED = {"nodeSelector": {"kubernetes.io/hostname": "n1"}}
GATED = {"readinessGates": [{"conditionType": "target-health.elbv2.k8s.aws/web"}]}
HOST_PORT = {"ports": [{"containerPort": 8080, "hostPort": 80}]}
HARD = {"whenUnsatisfiable": "DoNotSchedule", "minDomains": 5}
CANARY = web(replicas=1) | {"metadata": {"name": "canary"}}


def gateway(kind):
    return other(GATEWAY_API, "Gateway", gatewayClassName=kind)


def updated(workload, **strategy):
    return workload | {"spec": workload["spec"] | {"updateStrategy": strategy}}


def blue_green(seconds):
    rollout = web(
        ON | {"steadypod.dev/drain-seconds": "0"},
        kind="Rollout",
        strategy={"blueGreen": {"scaleDownDelaySeconds": seconds}},
    )
    return rollout | {"apiVersion": "argoproj.io/v1alpha1"}


def lone(**options):
    return web(replicas=1, **options)


CASES = {
    "nothing unusual": ([web(), SERVICE], "safe", "safe"),
    "a Gateway in the cluster": ([web(), SERVICE, ROUTE, gateway("istio")], "safe", "safe"),
    "a GKE Gateway": ([web(), SERVICE, ROUTE, gateway("gke-l7-global-external-managed")], "errors", "errors"),
    "a Gateway that was not given": ([web(), SERVICE, ROUTE], "unknown", "unknown"),
    "an Ingress of a strange class": ([web(), SERVICE, ingress("acme")], "unknown", "unknown"),
    "an Ingress whose class is given": (
        [
            web(),
            SERVICE,
            ingress("acme"),
            other("networking.k8s.io/v1", "IngressClass", "acme", controller="ingress.k8s.aws/alb"),
        ],
        "errors",
        "errors",
    ),
    "a target group": ([web(), SERVICE, BINDING], "errors", "errors"),
    "a target group with no gate": ([web(LONG), SERVICE, BINDING], "unknown", "unknown"),
    "a target group with a gate": ([web(LONG, pod_spec=GATED), SERVICE, BINDING], "safe", "safe"),
    "external traffic stays on its node": (
        [web(), service(externalTrafficPolicy="Local")],
        "unknown",
        "unknown",
    ),
    "internal traffic stays on its node": (
        [web(), service(internalTrafficPolicy="Local")],
        "unknown",
        "unknown",
    ),
    "unready addresses": ([web(), service(publishNotReadyAddresses=True)], "errors", "errors"),
    "a headless Service": ([web(), service(clusterIP="None")], "unknown", "unknown"),
    "a target port that no container has": (
        [web(), service(ports=[{"targetPort": "api"}])],
        "unknown",
        "unknown",
    ),
    "scaled to zero": ([web(replicas=0)], "unknown", "unknown"),
    "a canary behind the same Service": (
        [lone(strategy=None, pod_spec=DISK), CANARY, SERVICE],
        "errors",
        "unknown",
    ),
    "a claim that was not given": ([web(pod_spec=DISK)], "unknown", "unknown"),
    "a claim for one pod": ([lone(pod_spec=DISK), claim("ReadWriteOncePod")], "blocked", "outage"),
    "a claim for many": ([lone(pod_spec=DISK), claim("ReadWriteMany")], "safe", "safe"),
    "pinned": ([web(pod_spec=PINNED)], "safe", "outage"),
    "pinned with a host port": ([lone(pod_spec=PINNED, app=HOST_PORT)], "blocked", "outage"),
    "the host's network": ([lone(pod_spec={"hostNetwork": True})], "unknown", "safe"),
    "a pool of nodes": ([lone(pod_spec={"nodeSelector": {"pool": "a"}})], "safe", "unknown"),
    "it tolerates the cordon": (
        [lone(pod_spec={"tolerations": [{"operator": "Exists"}]})],
        "safe",
        "unknown",
    ),
    "a GPU": ([lone(app={"resources": {"limits": {"nvidia.com/gpu": 1}}})], "unknown", "unknown"),
    "a quota": ([lone(), other("v1", "ResourceQuota")], "unknown", "unknown"),
    "a start of three minutes": (
        [lone(app={"readinessProbe": probe(initialDelaySeconds=180)})],
        "safe",
        "safe",
    ),
    "a start past the hold": (
        [lone(app={"readinessProbe": probe(initialDelaySeconds=700)})],
        "safe",
        "outage",
    ),
    "a start that may be": ([lone(app={"startupProbe": probe(failureThreshold=90)})], "safe", "unknown"),
    "a budget that needs all three": ([web(replicas=3), SERVICE, budget(minAvailable=3)], "safe", "safe"),
    "the same, as kubectl writes it": (
        [
            web(replicas=3),
            SERVICE,
            budget(minAvailable=3) | {"status": {"expectedPods": 0, "conditions": ["x"]}},
        ],
        "safe",
        "safe",
    ),
    "a budget that paces nothing": ([web(kind="StatefulSet"), budget(maxUnavailable=2)], "safe", "unknown"),
    "a partition": ([updated(web(kind="StatefulSet"), rollingUpdate={"partition": 1})], "unknown", "unknown"),
    "a hard spread": ([lone(pod_spec={"topologySpreadConstraints": [HARD]})], "unknown", "unknown"),
    "blue-green": ([blue_green(30), SERVICE], "safe", "errors"),
    "blue-green with no delay": ([blue_green(0), SERVICE], "errors", "errors"),
    "OnDelete": ([updated(web(kind="DaemonSet"), type="OnDelete")], "unknown", "safe"),
    "a whole DaemonSet at once": (
        [updated(web(kind="DaemonSet"), rollingUpdate={"maxUnavailable": "100%"})],
        "outage",
        "safe",
    ),
    "a lone StatefulSet": ([lone(kind="StatefulSet")], "outage", "outage"),
}


@pytest.mark.parametrize(("objects", "rollout", "drain"), CASES.values(), ids=CASES)
def test_the_verdicts_with_steadypod(check, objects, rollout, drain):
    outlooks = [check(*objects)["forecast"][name]["steadypod"] for name in ("rollout", "drain")]
    assert [each["verdict"] for each in outlooks] == [rollout, drain]
    assert all(each["cause"] for each in outlooks if each["verdict"] == "unknown")
    assert all(len(each["summary"]) < 34 for each in outlooks)


@settings(max_examples=150, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"]),
    st.integers(0, 3),
    st.sampled_from([None, manifests.RECREATE, {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "100%"}}]),
    st.sampled_from([{}, DISK, PINNED, {"hostNetwork": True}]),
    st.sampled_from([{}, {"ports": None, "readinessProbe": None}]),
    st.sampled_from([ON, {}, ON | {"steadypod.dev/surge": "false"}]),
    st.lists(st.sampled_from([service(internalTrafficPolicy="Local"), budget(minAvailable=1)]), max_size=1),
)
def test_an_outage_with_steadypod_always_has_a_finding(check, kind, replicas, strategy, spec, app, opt, more):
    strategy = strategy if kind == "Deployment" else None
    report = check(web(opt, kind=kind, replicas=replicas, strategy=strategy, pod_spec=spec, app=app), *more)
    said = " ".join(each["message"] for each in report["findings"])
    for scenario, word in {
        "rollout": "rollout",
        "drain": "drain",
        "hang": "hang",
        "node-loss": "loss",
    }.items():
        if report["forecast"][scenario]["steadypod"]["verdict"] in ("outage", "blocked"):
            assert word in said, scenario
