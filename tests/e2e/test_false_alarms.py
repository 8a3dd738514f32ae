"""Faults that look like a dead node, and must cause no failover."""

import itertools
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest

from lab import installed, manifests, workloads
from lab.api import ApiError
from lab.cluster import CONTROL_PLANE, KUBELET_PORT, NODES
from lab.control_plane import API_PORT
from lab.scenarios import node_loss
from lab.scenarios.node_loss import node_of
from lab.traffic import Load

pytestmark = pytest.mark.disruptive


@contextmanager
def kubelet_restarted(cluster, node):
    cluster.restart_kubelet(node)
    yield


@contextmanager
def kubelet_stopped(cluster, node):
    cluster.stop_kubelet(node)
    yield
    cluster.start_kubelet(node)


@contextmanager
def api_server_down(cluster, _):
    cluster.stop_api_server()
    yield
    cluster.start_api_server()


@contextmanager
def operator_cannot_reach_node(cluster, node):
    with ExitStack() as stack:
        for pod in installed.own_pods(cluster.api, "operator"):
            stack.enter_context(
                cluster.dropping(node, source=pod["status"]["podIP"], destination=cluster.address(node))
            )
        yield


def node_cannot_reach_api_server(cluster, node):
    return cluster.dropping(node, destination=cluster.address(CONTROL_PLANE), port=API_PORT)


@contextmanager
def cores_saturated(*_):
    with ExitStack() as stack:
        for _ in range(4 * os.cpu_count()):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill
            )
        yield


@contextmanager
def most_nodes_silent(cluster, _):
    leading = installed.leader(cluster.api)
    nodes = [node for node in NODES if node != node_of(leading)]
    with cluster.isolated(*nodes):
        yield
    assert any(workloads.events(cluster.api, "Node", node, "ManyNodesSilent") for node in nodes)


def packets_lost(cluster, node):
    return cluster.dropping(node, share=0.3)


def one_operator_cut_off(cluster, _):
    pod = installed.leader(cluster.api)
    return cluster.dropping(node_of(pod), source=pod["status"]["podIP"])


@contextmanager
def one_operator_starved(cluster, _):
    pod, over = installed.leader(cluster.api), threading.Event()

    def starve():
        for seconds in itertools.cycle([1, 3, 6]):
            cluster.kill(pod, "STOP")
            over.wait(seconds)
            cluster.kill(pod, "CONT")
            if over.wait(0.05):
                return

    with ThreadPoolExecutor(1) as pool:
        starving = pool.submit(starve)
        try:
            yield
        finally:
            over.set()
        starving.result()


@contextmanager
def kubelet_port_blocked_everywhere(cluster, _):
    with ExitStack() as stack:
        for node in NODES:
            stack.enter_context(cluster.dropping(node, port=KUBELET_PORT))
        yield


def node_really_lost(cluster, node):
    """The control, in which all that the others must not cause is seen."""
    return cluster.isolated(node)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (node_really_lost, 16),
        (node_cannot_reach_api_server, 14),
        (most_nodes_silent, 8),
        (operator_cannot_reach_node, 6),
        slow(most_nodes_silent, 30),
        slow(one_operator_cut_off, 30),
        slow(one_operator_starved, 30),
        slow(kubelet_port_blocked_everywhere, 40),
        pytest.param(packets_lost, 600, marks=[pytest.mark.slow, pytest.mark.timeout(900)]),
        slow(kubelet_restarted, 15),
        slow(kubelet_stopped, 30),
        slow(api_server_down, 60),
        slow(operator_cannot_reach_node, 45),
        slow(node_cannot_reach_api_server, 40),
        slow(cores_saturated, 300),
    ],
)
def test_only_a_real_loss_gets_anything_marked_tainted_or_released(cluster, api, fault, seconds):
    annotations = manifests.opted_in(drain_seconds=1)
    pods = workloads.deploy(
        api, manifests.deployment("web", replicas=3, annotations=annotations, spread=True)
    )
    before, node = node_loss.actions(api), node_loss.node_without_leader(api)
    tainted, relabelled = set(), False
    with fault(cluster, node):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            with suppress(ApiError):  # The API server may be what is down.
                tainted.update(installed.tainted_nodes(api))
            time.sleep(0.5)
        with suppress(ApiError):
            relabelled = labels(workloads.pods(api, "web")) != labels(pods)
    installed.wait_until_on_guard(api)
    relabelled |= labels(workloads.pods(api, "web")) != labels(pods)
    seen = (bool(node_loss.actions(api) - before), bool(tainted), relabelled)
    assert seen == (fault is node_really_lost,) * 3


@pytest.mark.slow
def test_a_blocked_port_on_a_healthy_node_fails_no_request_and_does_not_flap(cluster, api):
    hosts = [node_of(pod) for pod in installed.own_pods(api, "operator")]
    node = node_loss.node_without_leader(api, avoid=hosts)
    workloads.deploy(api, manifests.deployment("web", replicas=3, annotations=manifests.OPT_IN, spread=True))
    with (
        Load(api, workloads.service_url(api, "web"), hosts[0]) as load,
        cluster.dropping(node, port=KUBELET_PORT),
    ):
        time.sleep(40)
        assert len(workloads.ready_pods(api, "web")) == 3
    assert load.report.failures == []
    assert len(workloads.events(api, "Deployment", "web", "PodMarkedNotReady")) == 1
    assert not workloads.events(api, "Deployment", "web", "HandoverStarted")


def labels(pods):
    return [pod["metadata"]["labels"] for pod in pods]
