"""Installing, upgrading and removing steadypod."""

import base64
import json
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from lab import images, installed, lifecycle, manifests, workloads
from lab.api import ApiError
from lab.cluster import NODES
from lab.control_plane import SERVICE_NETWORK
from lab.installed import REGISTRATIONS
from lab.lifecycle import NAMESPACE, RELEASE
from lab.paths import ROOT
from lab.processes import STEADYPOD
from lab.scenarios import drains, node_loss
from lab.shell import CommandError, run
from lab.wait import wait_for
from lab.workloads import name_of
from steadypod_operator.installation import pki

pytestmark = pytest.mark.disruptive

SECRET = "steadypod-webhook-tls"
FIRST_RELEASE = "a9a311e"


@contextmanager
def creating_pods(api):
    """Create pods without a pause, as dry runs that pass through all of admission, and count the outcomes."""
    outcomes, stop = Counter(), threading.Event()

    def create():
        while not stop.wait(0.02):
            try:
                outcomes["protected" if installed.protects(api) else "unprotected"] += 1
            except ApiError:
                outcomes["rejected"] += 1

    with ThreadPoolExecutor() as pool:
        creators = [pool.submit(create) for _ in range(3)]
        try:
            yield outcomes
        finally:
            stop.set()
    for creator in creators:
        creator.result()


def client_configs(api):
    return [api.get(kind, name)["webhooks"][0]["clientConfig"] for kind, name in REGISTRATIONS]


def leftovers(api):
    registrations = [name for kind, name in REGISTRATIONS if api.find(kind, name)]
    return registrations + installed.tainted_nodes(api) + installed.marked_pods(api.within(""))


def test_upgrades_and_rotations_leave_no_pod_unprotected(cluster, api):
    home = api.within(NAMESPACE)
    wait_for(lambda: installed.protects(api))

    def certificate():
        return home.get("Secret", SECRET)["data"]["tls.crt"]

    def wait_until_served_anew(old):
        wait_for(lambda: certificate() != old)
        for pod in installed.own_pods(api, "webhook"):
            served = home.logs(name_of(pod)).count("new certificate")

            # Any change to a pod makes its kubelet look at the Secret now, and not within a minute.
            def nudged(pod=pod, served=served):
                home.patch(
                    "Pod", name_of(pod), {"metadata": {"annotations": {"nudge": str(datetime.now(UTC))}}}
                )
                return home.logs(name_of(pod)).count("new certificate") > served

            wait_for(nudged, 120, interval=1)

    with creating_pods(api) as outcomes:
        home.helm("test", RELEASE)
        before = client_configs(api)
        lifecycle.install(cluster, "--set=podAnnotations.upgraded=once")
        assert client_configs(api) == before

        aged = pki.issue(
            [x509.DNSName(f"steadypod-webhook.{NAMESPACE}.svc")], datetime.now(UTC) - timedelta(days=300)
        )
        data = {name: base64.b64encode(content).decode() for name, content in aged.files().items()}
        installed.wait_until_on_guard(api)
        home.patch("Secret", SECRET, {"data": data})
        wait_until_served_anew(data["tls.crt"])

        rotated = certificate()
        home.delete("Secret", SECRET)
        wait_for(lambda: certificate() != rotated)
        installed.restart(api)
        wait_for(lambda: len(home.list("Pod")) == 4)
    print(outcomes)
    assert set(outcomes) == {"protected"}

    for kind, name in REGISTRATIONS:
        api.patch(kind, name, [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}])
    wait_for(lambda: all(config["caBundle"] for config in client_configs(api)))
    wait_for(lambda: installed.protects(api))


@pytest.fixture
def first_release(cluster, tmp_path):
    """Its own image and chart, from the repository's history, in place of today's."""
    home = cluster.api.within(NAMESPACE)
    run("git", "archive", f"--output={tmp_path / 'tree.tar'}", FIRST_RELEASE, cwd=ROOT)
    run("tar", "xf", "tree.tar", cwd=tmp_path)
    image = images.steadypod(tmp_path, "localhost/steadypod-first:lab")
    cluster.provide(image)
    home.helm("uninstall", RELEASE, "--wait", "--timeout=2m")
    try:
        wait_for(lambda: not home.list("Pod") + home.list("Secret") + home.list("Lease"), 90)
        values = "--set=image.repository=localhost/steadypod-first,image.tag=lab"
        home.helm("install", RELEASE, tmp_path / "deploy/chart", values, "--wait", "--timeout=2m")
        yield
    finally:
        cluster.recover()
        lifecycle.install(cluster, "--reset-values")


@pytest.mark.slow
@pytest.mark.usefixtures("first_release")
def test_an_upgrade_from_the_first_release_carries_on_its_handovers_and_lifts_its_taint(cluster, api):
    def taints():
        return [each["key"] for each in api.get("Node", lost)["spec"].get("taints", [])]

    def is_let_go():
        with suppress(ApiError):
            api.evict(name_of(evicted))
        return not api.find("Pod", name_of(evicted))

    wait_for(lambda: installed.protects(api))
    lost = node_loss.node_without_leader(api)
    others = [node for node in NODES if node != lost]
    patient = manifests.opted_in(surge_timeout_seconds=400)
    drains.deploy_on(api, others, manifests.deployment("lone", replicas=1, annotations=patient))
    workloads.deploy(api, manifests.deployment("spread", replicas=3, annotations=patient, spread=True))
    (evicted,) = workloads.pods(api, "lone")
    for name in ("lone", "spread"):  # So that no replacement counts until after the upgrade.
        api.patch("Deployment", name, {"spec": {"minReadySeconds": 500}})
    wait_for(
        lambda: installed.metric(api, installed.leader(api), "steadypod_nodes", state="probed") >= len(NODES)
    )

    with cluster.isolated(lost):
        wait_for(lambda: "steadypod.dev/silent" in taints())
        assert not is_let_go()
        wait_for(
            lambda: all(len(workloads.pods(api, name)) == size for name, size in (("lone", 2), ("spread", 4)))
        )
        assert len(installed.marked_pods(api)) == 2
        with drains.under_load(api, "lone", node=others[0]) as loads, creating_pods(api) as outcomes:
            lifecycle.install(cluster, "--reset-then-reuse-values")
            assert not is_let_go(), "the new webhook goes on holding it"
            for name in ("lone", "spread"):
                api.patch("Deployment", name, {"spec": {"minReadySeconds": 0}})
            wait_for(is_let_go, 90, interval=1)
    print(outcomes, loads["lone"].report.sent)
    assert loads["lone"].report.failures == []
    assert outcomes["protected"]
    assert not outcomes["rejected"]
    cluster.recover()
    for name in ("lone", "spread"):
        node_loss.wait_until_settled(api, name)
    assert taints() == []


def test_uninstalling_in_mid_handover_leaves_nothing_and_kustomize_installs_the_same(cluster, api):
    home = api.within(NAMESPACE)
    node = node_loss.node_without_leader(api)
    slow = manifests.deployment(
        "web", replicas=1, annotations=manifests.opted_in(drain_seconds=1), prefer=node
    )
    slow["spec"]["minReadySeconds"] = 500
    api.apply(slow)
    wait_for(lambda: workloads.ready_pods(api, "web"))
    base = ROOT / "deploy/kustomize"
    try:
        with cluster.isolated(node):
            wait_for(lambda: installed.marked_pods(api) and installed.tainted_nodes(api))
            home.helm("uninstall", RELEASE, "--timeout=2m")
            assert leftovers(api) == []
        cluster.recover()
        node_loss.wait_until_settled(api, "web")
        wait_for(lambda: not home.list("Pod") + home.list("Secret") + home.list("Lease"), 90)

        lifecycle.provide_default_image(cluster)
        cluster.api.kubectl("apply", "--kustomize", base)
        wait_for(lambda: installed.protects(api))
        installed.wait_until_on_guard(api)
        (pod,) = workloads.pods(api, "web")
        with pytest.raises(ApiError, match="Holding"):
            api.evict(name_of(pod))
        home.kubectl("exec", "deploy/steadypod-operator", "--", "steadypod", "settle")
        cluster.api.kubectl("delete", "--kustomize", base)
        assert leftovers(api) == []
        node_loss.wait_until_settled(api, "web")
    finally:
        if not lifecycle.is_installed(cluster):
            cluster.api.kubectl("delete", "--kustomize", base, "--ignore-not-found")
            lifecycle.install(cluster)
    wait_for(lambda: installed.protects(api))


@pytest.mark.slow
def test_the_webhook_works_on_the_hosts_network_beside_a_proxy_and_a_blocked_port_is_reported(cluster, api):
    def status():
        command = [STEADYPOD, "status", "-n", api.namespace]
        return subprocess.run(command, env=api.environment(), capture_output=True, text=True)

    home = api.within(NAMESPACE)
    proxy = {"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": SERVICE_NETWORK}
    environment = json.dumps([{"name": name, "value": value} for name, value in proxy.items()])
    try:
        lifecycle.install(
            cluster, "--set=webhook.hostNetwork=true,webhook.port=9443", f"--set-json=extraEnv={environment}"
        )
        wait_for(lambda: installed.protects(api))
        home.helm("test", RELEASE)
        with ExitStack() as stack:
            for node in NODES:
                stack.enter_context(cluster.dropping(node, port=9443))
            wait_for(lambda: "a firewall" in status().stderr, 60, interval=2)
            assert status().returncode == 1
            with pytest.raises(CommandError, match="steadypod-verify"):
                home.helm("test", RELEASE)
        wait_for(lambda: status().returncode == 0, 60, interval=2)
    finally:
        home.kubectl("delete", "job", "steadypod-verify", "--ignore-not-found")
        lifecycle.install(cluster, "--reset-values")
