"""A stopping pod keeps serving, and the app keeps all of its shutdown time."""

import pytest

from steadypod.model.context import Context
from steadypod.model.workloads import Workload
from steadypod.rules.admission.hooks import sleep_seconds
from steadypod.settings.levels import resolve
from tests.rules.admission.builders import (
    AWS_GATE,
    GRACE,
    RECREATE,
    ROLLING,
    admitted,
    command,
    container,
    grace_of,
    hooks_of,
    http,
    level,
    patched,
    pod,
    probe,
    probes_of,
    sidecar,
    skips,
    sleep,
    workload,
)


@pytest.mark.parametrize(
    ("gate", "of", "settings", "seconds"),
    [
        (None, ROLLING, {}, 10),
        (None, None, {}, 10),
        (None, workload("StatefulSet"), {}, 10),
        (None, workload("DaemonSet"), {}, 10),
        (None, ROLLING, {"drain_seconds": "2m"}, 120),
        (None, ROLLING, {"drain_seconds": "soon"}, 10),
        (None, workload(strategy=RECREATE), {"drain_seconds": 5}, 5),
        (AWS_GATE["conditionType"], ROLLING, {}, 60),
        ("target-health.alb.ingress.k8s.aws/web_web_80", ROLLING, {}, 60),
        ("cloud.google.com/load-balancer-neg-ready", ROLLING, {}, 60),
        ("example.test/warmed-up", ROLLING, {}, 10),
        (AWS_GATE["conditionType"], ROLLING, {"drain_seconds": 20}, 20),
    ],
)
def test_the_sleep_is_added_and_the_grace_period_rises_by_as_much(gate, of, settings, seconds):
    after = admitted(pod(readinessGates=[{"conditionType": gate}] if gate else []), of, **settings)
    assert (hooks_of(after), grace_of(after)) == ([sleep(seconds)], 30 + seconds)


@pytest.mark.parametrize(
    ("before", "of", "settings", "reason"),
    [
        (pod(), ROLLING, {"drain_seconds": 0}, "drain-seconds is 0"),
        (pod(), workload(strategy=RECREATE), {}, "under Recreate"),
        (pod(), workload("DeploymentConfig", strategy=RECREATE), {}, "under Recreate"),
        (pod(readinessGates=[AWS_GATE]), workload(strategy=RECREATE), {}, "under Recreate"),
        (pod(grace=0), ROLLING, {"drain_seconds": 5}, f"raise {GRACE}"),
        (pod(container(hook=command("nginx", "-s", "quit"))), ROLLING, {}, '"app" keeps its own preStop'),
        (pod(container(hook=sleep(2))), ROLLING, {}, '"app" keeps its own preStop'),
    ],
)
def test_no_sleep_is_added_and_the_reason_is_given(before, of, settings, reason):
    after = admitted(before, of, **settings)
    assert (hooks_of(after), grace_of(after)) == (hooks_of(before), grace_of(before))
    (skip,) = skips(before, "drain", of, **settings)
    assert reason in skip.reason


@pytest.mark.parametrize(("own", "raised"), [(1, 11), (500, 510), (None, 40), (2**63 - 2, 2**63 - 1)])
def test_any_grace_period_makes_room_for_the_sleep(own, raised):
    assert grace_of(admitted(pod(grace=own))) == raised


def test_a_proxy_without_ports_sleeps_as_long_as_the_app():
    after = admitted(pod(container(ports={"http": 8080}), container("db-proxy")))
    assert (hooks_of(after), grace_of(after)) == ([sleep(10), sleep(10)], 40)


@pytest.mark.parametrize(
    ("own", "seconds"),
    [
        (sleep(25), 25),
        (command("sh", "-c", "sleep 25"), 25),
        (sleep(3), 10),
        (command("sleep", "1h"), 30),  # The grace period has always ended it.
        (http("/quit"), 10),
    ],
)
def test_a_siblings_longer_sleep_is_matched(own, seconds):
    after = admitted(pod(container(hook=own), container("db-proxy")))
    assert (hooks_of(after), grace_of(after)) == ([own, sleep(seconds)], 30 + seconds)


def test_init_containers_and_native_sidecars_get_no_sleep():
    before = pod(initContainers=[container("migrate"), sidecar(livenessProbe=probe(grace=5))])
    assert admitted(before)["spec"]["initContainers"] == before["spec"]["initContainers"]


def test_a_post_start_hook_survives():
    after = admitted(pod(container(lifecycle={"postStart": command("await")})))
    assert after["spec"]["containers"][0]["lifecycle"] == {
        "postStart": command("await"),
        "preStop": sleep(10),
    }


@pytest.mark.parametrize("kind", ["livenessProbe", "startupProbe"])
def test_a_probes_own_grace_period_rises_only_where_a_sleep_was_added(kind):
    before = pod(
        container(**{kind: probe(grace=5)}),
        container("hooked", hook=command("stop"), **{kind: probe(grace=5)}),
        container("plain", **{kind: probe()}),
    )
    assert probes_of(admitted(before), kind) == [probe(grace=15), probe(grace=5), probe()]


@pytest.mark.parametrize(
    ("hook", "seconds"),
    [
        (sleep(7), 7),
        (command("sleep", "7"), 7),
        (command("/usr/bin/sleep", "7s"), 7),
        (command("/bin/bash", "-ec", "exec /bin/sleep 2m;\n"), 120),
        (command("sh", "-c", "sleep 0.5"), 1),
        (command("sh", "-c", "sleep 7 && nginx -s quit"), 7),
        (command("sh", "-c", "\n sleep 7\n nginx -s quit"), 7),
        (command("sh", "-c", "sleep 7; nginx -s quit"), 7),
        (command("sh", "-c", "sleep 7 & nginx -s quit"), 0),
        (command("sh", "-c", "nginx -s quit; sleep 7"), 0),
        (command("sh", "-c", "sleep $DELAY"), 0),
        (command("sleep", "infinity"), 0),
        ({"exec": {}}, 0),
        (http(), 0),
        (None, 0),
    ],
)
def test_a_hook_counts_as_the_sleep_that_it_starts_with(hook, seconds):
    assert sleep_seconds(hook) == seconds


NO_SURGE = {"rollingUpdate": {"maxSurge": 0}}
CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
SERVES = {"spec": {"containers": [container(ports={"http": 8080})]}}


@pytest.mark.parametrize(
    ("of", "volumes", "opted_in_by", "sleeps"),
    [
        (workload(replicas=1), [], "workload", True),
        (workload(replicas=1, strategy=NO_SURGE), [], "workload", False),
        (workload(replicas=2, strategy=NO_SURGE), [], "workload", True),
        (workload("StatefulSet", replicas=1), [], "workload", False),
        (workload("DaemonSet", replicas=None), [], "workload", True),
        (workload(replicas=1), CLAIM, "workload", False),
        (workload(replicas=2), CLAIM, "workload", True),
        (workload(replicas=1), [], "namespace", False),
        (workload(replicas=1), [], "chart", False),
        (workload(replicas=1, template=SERVES), [], "namespace", True),
        (workload(replicas=2), [], "namespace", True),
    ],
)
def test_the_sleep_adds_no_overlap_that_a_lone_replica_avoids_unless_it_is_asked_for(
    of, volumes, opted_in_by, sleeps
):
    def hooks(**settings):
        resolved = resolve(**{opted_in_by: level(enabled=True, **settings)})
        return hooks_of(patched(pod(volumes=volumes), Context(resolved, Workload.of(of))))

    assert hooks() == [sleep(10) if sleeps else None]
    assert hooks(drain_seconds=5) == [sleep(5)]
