"""The readiness probe changes only when asked: where it points, and how soon it gives up."""

import pytest

from tests.rules.admission.builders import (
    admitted,
    command,
    container,
    http,
    pod,
    probe,
    probes_of,
    sidecar,
    skips,
    tcp,
)

PATH = {"readiness_path": "/readyz"}
WEB = {"http": 8080}
SECURE = {"scheme": "HTTPS", "httpHeaders": [{"name": "Host", "value": "shop"}]}
ISTIO_PROBE = probe(http("/app-health/app/readyz", 15020))


def grpc(port):
    return {"grpc": {"port": port, "service": "shop"}}


@pytest.mark.parametrize(
    ("app", "settings", "expected"),
    [
        ({"readinessProbe": probe(http("healthz", 8443, **SECURE))}, PATH, http("/readyz", 8443, **SECURE)),
        ({"readinessProbe": probe(tcp(81))}, PATH, http("/readyz", 81)),
        ({"readinessProbe": probe(command("check")), "ports": WEB}, PATH, http("/readyz")),
        ({"ports": WEB}, PATH, http("/readyz")),
        ({"livenessProbe": probe(http(port=8443, **SECURE), grace=5)}, PATH, http("/readyz", 8443, **SECURE)),
        ({"livenessProbe": probe(http(**SECURE))}, PATH | {"readiness_port": 81}, http("/readyz", 81)),
        (
            {"livenessProbe": probe(http(**SECURE)), "ports": WEB},
            PATH | {"readiness_port": "http"},
            http("/readyz", "http", **SECURE),
        ),
        ({"readinessProbe": probe()}, {"readiness_port": 81}, http("/healthz", 81)),
        ({"readinessProbe": probe(tcp())}, {"readiness_port": 81}, tcp(81)),
        ({"readinessProbe": probe(grpc(1)), "ports": {"rpc": 9000}}, {"readiness_port": "rpc"}, grpc(9000)),
        ({}, {"readiness_port": 81}, tcp(81)),  # A path is never guessed.
    ],
)
def test_the_probe_is_pointed_or_added(app, settings, expected):
    assert probes_of(admitted(pod(container(**app)), **settings)) == [probe(expected)]


def test_pointing_a_probe_keeps_its_timing():
    timing = {"period": 7, "threshold": 5, "timeout": 2}
    after = admitted(pod(container(readinessProbe=probe(tcp(), **timing))), **PATH)
    assert probes_of(after) == [probe(http("/readyz"), **timing)]


def test_unasked_no_probe_is_added_or_hurried():
    before = pod(container(readinessProbe=probe(period=60, threshold=10)), container("other", ports=WEB))
    assert probes_of(admitted(before)) == probes_of(before)


@pytest.mark.parametrize(
    ("before", "settings", "advice"),
    [
        (pod(), PATH, "set readiness-port"),
        (pod(container(ports=WEB | {"metrics": 9090})), PATH, "set readiness-port"),
        (
            pod(container() | {"ports": [{"containerPort": 53, "protocol": "UDP"}]}),
            PATH,
            "set readiness-port",
        ),
        (pod(container(ports=WEB)), {"readiness_port": "admin"}, 'no port named "admin"'),
        (
            pod(container(readinessProbe=probe(command("check")))),
            {"readiness_port": 81},
            "readiness-path too",
        ),
        (pod(container(ports=WEB), container("istio-proxy")), PATH, "Istio is already injected"),
        (
            pod(container(ports=WEB), initContainers=[sidecar("istio-proxy")]),
            PATH,
            "Istio is already injected",
        ),
        (
            pod(container(ports=WEB), container("db", readinessProbe=probe())),
            PATH,
            "which container is the app",
        ),
        (
            pod(container("envoy", ports={"admin": 9901}), container(ports=WEB)),
            PATH,
            "which container is the app",
        ),
        (pod(container("exporter", ports={"web": 9113}), container(ports=WEB)), PATH, "which container is"),
        (pod(container("reloader", readinessProbe=probe()), container()), PATH, "which container is"),
        (pod(containers=[]), PATH, "which container is the app"),
    ],
)
def test_in_doubt_the_probe_stays_and_the_user_is_told_what_to_do(before, settings, advice):
    assert probes_of(admitted(before, **settings)) == probes_of(before)
    (skip,) = skips(before, "readiness", **settings)
    assert skip.asked
    assert advice in skip.reason


@pytest.mark.parametrize(
    ("proxy", "rewritten"),
    [
        ("istio-proxy", ISTIO_PROBE),
        ("kuma-sidecar", probe(http("/8080/healthz", 9001))),
        ("kuma-sidecar", probe(http("/tcp/8080", 9001))),
        ("consul-dataplane", probe(http("/healthz", 20400))),
    ],
)
@pytest.mark.parametrize(("rule", "settings"), [("readiness", PATH), ("unready", {"unready_seconds": 5})])
def test_a_probe_that_a_mesh_has_rewritten_is_never_altered(proxy, rewritten, rule, settings):
    before = pod(container(readinessProbe=rewritten), container(proxy, readinessProbe=probe()))
    assert probes_of(admitted(before, **settings)) == probes_of(before)
    (skip,) = skips(before, rule, **settings)
    assert "a mesh has rewritten" in skip.reason


@pytest.mark.parametrize(
    ("other", "settings", "default", "chosen"),
    [
        (container("db-proxy"), {}, "", "app"),
        (container("linkerd-proxy", readinessProbe=probe()), {}, "", "app"),
        (container("istio-proxy", image="auto"), {}, "", "app"),
        (container("exporter", ports={"metrics": 9090}), {}, "", "app"),
        (container("stats", ports={"http-metrics": 9090}, readinessProbe=probe()), {}, "", "app"),
        (container("front", ports={"front": 9090}), {}, "", "front"),  # All else equal, the first.
        (container("exporter", ports={"metrics": 9090}), {}, "exporter", "exporter"),
        (container("exporter", ports={"metrics": 9090}), {}, "app", "app"),
        (container("exporter", readinessProbe=probe()), {"readiness_port": "http"}, "", "app"),
    ],
)
def test_one_container_is_taken_for_the_app(other, settings, default, chosen):
    metadata = {"annotations": {"kubectl.kubernetes.io/default-container": default}}
    after = admitted(pod(other, container(ports=WEB), metadata=metadata), **PATH, **settings)
    assert [each["name"] for each in after["spec"]["containers"] if "/readyz" in str(each)] == [chosen]


@pytest.mark.parametrize(
    ("own", "timeout", "limit", "expected"),
    [
        # Each pair is a period and a threshold.
        ((10, 3), 1, 30, (10, 3)),
        ((2, 1), 1, 60, (2, 1)),  # Never slowed down.
        ((10, 10), 1, 50, (10, 5)),  # First the threshold, as far as 3,
        ((10, 10), 1, 10, (3, 3)),  # then the period, as far as the timeout,
        ((10, 10), 5, 10, (5, 2)),  # then the threshold again.
        ((10, 3), 1, 1, (1, 1)),
        ((60, 1), 1, 10, (10, 1)),
    ],
)
def test_a_slow_probe_gives_up_within_unready_seconds(own, timeout, limit, expected):
    before = pod(container(readinessProbe=probe(period=own[0], threshold=own[1], timeout=timeout)))
    after = admitted(before, unready_seconds=limit)
    assert probes_of(after) == [probe(period=expected[0], threshold=expected[1], timeout=timeout)]
    assert skips(before, "unready", unready_seconds=limit) == []


def test_a_long_timeout_is_kept_and_reported():
    before = pod(container(readinessProbe=probe(period=30, timeout=20)))
    assert probes_of(admitted(before, unready_seconds=10)) == [probe(period=20, threshold=1, timeout=20)]
    (skip,) = skips(before, "unready", unready_seconds=10)
    assert "needs 20 s; lower its timeoutSeconds" in skip.reason


def test_unready_seconds_needs_a_probe():
    (skip,) = skips(pod(), "unready", unready_seconds=10)
    assert "set readiness-path" in skip.reason


@pytest.mark.parametrize("app", [{"readinessProbe": probe(http("healthz"), threshold=10)}, {"ports": WEB}])
def test_a_probe_is_pointed_and_hurried_at_once(app):
    after = admitted(pod(container(**app)), unready_seconds=10, **PATH)
    assert probes_of(after) == [probe(http("/readyz"), period=3)]


def test_having_hurried_a_probe_is_no_sign_that_its_container_is_the_app():
    before = pod(container(ports=WEB), container("db", readinessProbe=probe()))
    once = admitted(before, unready_seconds=10, **PATH)
    assert admitted(once, unready_seconds=10, **PATH) == once
