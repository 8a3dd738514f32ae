"""The load generator, as a process, against servers on loopback."""

import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import grpc
import pytest

from steadypod_cli.load import Client, Report

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
COMMAND = [sys.executable, "-m", "steadypod_cli.load"]


@pytest.fixture
def serve():
    """Start a server that gives one fixed answer. Returns its URL and the source port of each connection."""
    servers = []

    def start(answer: bytes, *, hang_up: bool = False, answers: int = 10**6) -> tuple[str, list[int]]:
        ports = []

        class Handler(StreamRequestHandler):
            def handle(self):
                ports.append(self.client_address[1])
                with suppress(OSError):
                    for number, _ in enumerate(line for line in self.rfile if line == b"\r\n"):
                        if number == answers:
                            return
                        self.wfile.write(answer)
                        if hang_up:
                            return

        server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return f"http://127.0.0.1:{server.server_address[1]}/", ports

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def load(url: str, *options: str) -> Report:
    output = subprocess.check_output([*COMMAND, url, "--duration=0.5", "--rate=40", *options], text=True)
    return Report.parse(output)


def causes(report: Report) -> set[str]:
    return {failure.cause for failure in report.failures}


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(OK, id="length"),
        pytest.param(
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", id="chunks"
        ),
        pytest.param(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", id="no body"),
    ],
)
def test_kept_alive_clients_reuse_their_connections(serve, answer):
    url, ports = serve(answer)
    report = load(url, "--connections=2", "--clients", "kept-alive")
    assert report.failures == []
    assert len(ports) < report.sent[Client.KEPT_ALIVE] <= 21


def test_a_connection_that_was_closed_while_idle_is_opened_again(serve):
    url, ports = serve(OK, hang_up=True)
    report = load(url, "--connections=1", "--rate=100", "--timeout=10", "--clients", "kept-alive")
    assert report.failures == []
    assert len(ports) == report.sent[Client.KEPT_ALIVE] > 1


def test_a_request_that_was_read_and_not_answered_fails(serve):
    report = load(serve(OK, answers=1)[0], "--connections=1")
    assert (set(report.failed), causes(report)) == ({Client.KEPT_ALIVE}, {"connection closed"})


def test_grpc_calls_fail_only_if_no_server_answers():
    server = grpc.server(ThreadPoolExecutor(2))
    url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        report = load(url, "--timeout=10")
    finally:
        server.stop(0).wait()
    assert (report.failures, len(+report.sent)) == ([], 2)
    assert causes(load(url, "--timeout=10")) == {"gRPC UNAVAILABLE"}


def test_a_server_that_announces_the_close_fails_nobody(serve):
    report = load(
        serve(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok", hang_up=True)[0], "--connections=1"
    )
    assert report.failures == []
    assert report.sent[Client.KEPT_ALIVE] > 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"HTTP/1.1 503 Busy\r\nConnection: close\r\n\r\n", "HTTP 503"),
        (OK[:-1], "connection closed"),
        (b"SSH-2.0\r\n\r\n", "malformed response"),
    ],
)
def test_each_failure_has_its_cause(serve, answer, cause):
    report = load(serve(answer, hang_up=True)[0])
    assert report.failed == report.sent
    assert causes(report) == {cause}


def test_a_refused_connection_is_a_failure():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert causes(load(f"http://127.0.0.1:{unused.getsockname()[1]}")) == {"connection refused"}


def test_waiting_for_a_first_success_is_bounded(serve):
    url, ports = serve(b"HTTP/1.1 503 Busy\r\n\r\n", hang_up=True)
    report = load(url, "--wait=0.3", "--clients", "new")
    assert len(ports) > report.failed[Client.NEW] > 0


def test_a_slow_failure_does_not_hold_back_later_requests(serve):
    report = load(serve(b"")[0], "--timeout=1")
    assert causes(report) == {"timeout"}
    assert report.failed[Client.NEW] > 5  # One, if each waited for the last.


def test_the_unique_port_client_never_reuses_a_port(serve):
    url, ports = serve(OK)
    report = load(url, "--clients", "unique-port")
    assert len(set(ports)) == report.sent[Client.UNIQUE_PORT] > 1


def test_sigterm_ends_the_run_with_final_totals(serve):
    with subprocess.Popen(
        [*COMMAND, serve(OK)[0], "--duration=30"], stdout=subprocess.PIPE, text=True
    ) as run:
        assert not Report.parse(run.stdout.readline()).final
        run.send_signal(signal.SIGTERM)
        assert Report.parse(run.communicate(timeout=10)[0]).final
    assert run.returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["127.0.0.1"],
        ["http://127.0.0.1:port"],
        ["http://127.0.0.1:1", "--duration=inf"],
        ["http://127.0.0.1:1", "--duration=1000", "--clients", "unique-port"],
    ],
)
def test_bad_arguments_are_refused(arguments):
    assert subprocess.run([*COMMAND, *arguments], capture_output=True).returncode == 2


def test_a_report_skips_noise_and_a_line_cut_short():
    report = Report.parse('warning\n{"event": "totals", "sent": {"new": 3}, "final": false}\n{"event": "fail')
    assert str(report) == "new: 0 of 3 failed"


def test_a_failure_that_ends_after_the_totals_is_not_among_them():
    failure = '{"event": "failure", "time": 1, "client": "new", "cause": "timeout"}'
    totals = '{"event": "totals", "time": 2, "sent": {"new": 3}, "failed": {"new": 1}, "final": false}'
    report = Report.parse(f"{failure}\n{totals}\n{failure}")
    assert (report.counted, report.failed_in_all.total(), len(report.failures)) == (1, 1, 2)
