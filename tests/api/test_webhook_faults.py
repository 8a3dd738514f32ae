"""The webhook's own process, called directly, when its input or its surroundings are wrong."""

import os
import signal
import socket
import struct
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from lab import manifests, processes
from lab.control_plane import LOOPBACK, write_certificates
from lab.manifests import OPT_IN
from lab.wait import wait_for
from lab.workloads import fresh_namespace

UNCHANGED = {"uid": "1", "allowed": True}


def respond(process, namespace, pod):
    """The answer, within the 2 s that the API server would wait for it."""
    request = {
        "uid": "1",
        "operation": "CREATE",
        "kind": {"kind": "Pod"},
        "namespace": namespace,
        "object": pod,
    }
    with process.client(timeout=2) as client:
        return client.post(
            process.route("mutate"), json={"kind": "AdmissionReview", "request": request}
        ).json()["response"]


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(b"", 400, id="empty"),
        pytest.param(b"\xff\xfe", 400, id="not text"),
        pytest.param(b"[]", 400, id="a list"),
        pytest.param(b'{"kind": "AdmissionReview"}', 400, id="no request"),
        pytest.param(b'{"kind": "AdmissionReview", "request": {"uid": 1}}', 400, id="no uid"),
        pytest.param(b"[" * 100_000 + b"]" * 100_000, 400, id="nested"),
        pytest.param(b" " * (8 << 20) + b"{}", 413, id="too large"),
    ],
)
def test_what_is_not_a_review_is_refused(webhook_process, body, status):
    with webhook_process.client() as client:
        assert client.post(webhook_process.route("mutate"), content=body).status_code == status


def test_a_fault_in_a_rule_admits_the_pod_and_is_logged_and_counted(api, webhook_process):
    faults = webhook_process.metric("steadypod_admissions_total", outcome="fault")
    assert (
        respond(webhook_process, api.namespace, manifests.pod(annotations=OPT_IN, containers=7)) == UNCHANGED
    )
    assert webhook_process.metric("steadypod_admissions_total", outcome="fault") == faults + 1
    assert "Traceback" in webhook_process.log()[-1]["exc_info"]


def test_a_stalled_api_server_costs_at_most_the_protection(api, api_server, webhook_process):
    pod = manifests.pod(annotations=OPT_IN)
    assert "patch" in respond(webhook_process, api.namespace, pod)
    with fresh_namespace(api) as unseen, frozen(api_server.pid):
        # Four of these outlast the cache's freshness, so the last answer below is the last known one.
        for _ in range(4):
            assert respond(webhook_process, unseen.namespace, pod) == UNCHANGED
        assert "patch" in respond(webhook_process, api.namespace, pod)
    assert webhook_process.metric("steadypod_admissions_total", outcome="lookup-failed") >= 4


@pytest.mark.parametrize("address", ["127.0.0.1", "[::1]"])
def test_reviews_are_served_wherever_the_health_probe_is(api, address):
    with (
        processes.running(api, "webhook", api.namespace, default_host=True) as process,
        httpx.Client(verify=False, trust_env=False) as client,
    ):
        try:
            client.get(f"http://{address}:{process.metrics_port}/healthz")
        except httpx.ConnectError:
            pytest.skip(f"This machine has no {address}.")
        assert client.get(f"https://{address}:{process.port}/healthz").is_success


def test_connections_that_are_reset_leave_no_memory_behind(webhook_process):
    def memory_after_resets(count):
        with webhook_process.client() as client:
            for _ in range(count):
                answer = client.post(webhook_process.route("mutate"), content=b" " * 200_000)
                stream = answer.extensions["network_stream"]
                reset_on_close = struct.pack("ii", 1, 0)
                stream.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, reset_on_close
                )
                stream.close()
        return webhook_process.metric("process_resident_memory_bytes")

    warm = memory_after_resets(20)
    assert memory_after_resets(200) - warm < 4 << 20


def test_a_new_certificate_is_served_without_a_restart_and_half_of_one_is_not(api):
    with processes.running(api, "webhook", api.namespace) as process, process.client() as old_trust:
        (process.directory / "tls.key").write_text("half written")
        wait_for(lambda: "Cannot load" in process.log()[-1]["message"])
        assert old_trust.get("/healthz", headers={"Connection": "close"}).is_success
        write_certificates(process.directory, LOOPBACK)
        wait_for(lambda: "new certificate" in process.log()[-1]["message"])
        with process.client() as new_trust:
            assert new_trust.get("/healthz").is_success
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            old_trust.get("/healthz")


def test_without_a_cluster_it_says_so_in_one_line(tmp_path):
    write_certificates(tmp_path, LOOPBACK)
    command = [
        processes.STEADYPOD,
        "webhook",
        "--tls-cert",
        tmp_path / "tls.crt",
        "--tls-key",
        tmp_path / "tls.key",
    ]
    result = subprocess.run(
        command, env={"KUBECONFIG": str(tmp_path / "none")}, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Cannot find a cluster")
    assert "Traceback" not in result.stderr
