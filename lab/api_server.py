"""A real control plane on loopback, with no nodes. It needs neither root nor Docker."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from lab.api import Api
from lab.control_plane import GO_SETTINGS, LOOPBACK, ControlPlane
from lab.paths import LOGS
from lab.wait import wait_for


class LoopbackApi(Api):
    """A client that also runs its kube-apiserver, so that a test can stall or restart it."""

    def __init__(self, plane: ControlPlane, stack: ExitStack) -> None:
        super().__init__(plane.kubeconfig)
        self._start = partial(_start, plane.api_server(), stack)
        self._process = self._start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def restart(self) -> None:
        self._process.kill()
        self._process.wait()
        self._process = self._start()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        wait_for(self.is_ready, 120, f"the API server (logs are in {LOGS})")


@contextmanager
def api_server() -> Iterator[LoopbackApi]:
    """Run etcd, kube-apiserver and kube-controller-manager until the block ends."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="steadypod-api-")))
        plane = ControlPlane(directory, LOOPBACK, *free_ports(3))
        plane.issue_credentials()
        _start(plane.etcd(), stack)
        api = stack.enter_context(LoopbackApi(plane, stack))
        api.wait_until_ready()
        # With no nodes to wait for, the default of 20 requests a second is all that slows tests down.
        _start([*plane.controller_manager(), "--kube-api-qps=500", "--kube-api-burst=1000"], stack)
        wait_for(lambda: api.get("ServiceAccount", "default"), what=f"the controllers (logs are in {LOGS})")
        yield api


def _start(command: list[str], stack: ExitStack) -> subprocess.Popen[bytes]:
    LOGS.mkdir(parents=True, exist_ok=True)
    with (LOGS / f"loopback-{Path(command[0]).name}.log").open("w") as log:
        process = stack.enter_context(
            subprocess.Popen(command, stdout=log, stderr=log, env=GO_SETTINGS | os.environ)
        )
    stack.callback(process.kill)
    return process


def free_ports(count: int) -> list[int]:
    """Ports that the kernel gives to nobody else for a minute, so that a server has time to start."""
    return [_reserved_port() for _ in range(count)]


def _reserved_port() -> int:
    # The side that closes first keeps its port in TIME_WAIT, where only a server that names it can have it.
    with socket.create_server((LOOPBACK, 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])
