"""The webhook and the operator as local processes, for the control plane on loopback."""

import base64
import json
import secrets
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from lab import metrics
from lab.api import Api, Object
from lab.api_server import free_ports
from lab.control_plane import LOOPBACK, write_certificates
from lab.shell import Arg, flags
from lab.wait import wait_for

ROUTE_SECRET = secrets.token_hex(8)
STEADYPOD = Path(sys.executable).parent / "steadypod"


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    directory: Path
    """Holds its log, and the webhook's ca.crt, tls.crt and tls.key."""
    port: int
    metrics_port: int

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self.port}"

    def route(self, name: str) -> str:
        """The URL at which the API server would call one of the webhook's routes."""
        return f"{self.url}/{name}/{ROUTE_SECRET}"

    def client(self, timeout: float = 10) -> httpx.Client:
        tls = ssl.create_default_context(cafile=self.directory / "ca.crt")
        return httpx.Client(base_url=self.url, verify=tls, trust_env=False, timeout=timeout)

    def is_healthy(self) -> bool:
        try:
            return self._get("/healthz").is_success
        except httpx.TransportError:
            return False

    def metric(self, name: str, **labels: str) -> float:
        return metrics.total(self._get("/metrics").text, name, **labels)

    def log(self) -> list[Object]:
        return [json.loads(line) for line in (self.directory / "log").read_text().splitlines()]

    def _get(self, path: str) -> httpx.Response:
        return httpx.get(f"http://{LOOPBACK}:{self.metrics_port}{path}", trust_env=False, verify=False)


@contextmanager
def running(
    api: Api, part: str, namespace: str, prefix: Sequence[Arg] = (), *, default_host: bool = False
) -> Iterator[Process]:
    """Run `steadypod webhook` or `steadypod operator`, as if installed in `namespace`, once it is healthy."""
    with tempfile.TemporaryDirectory(prefix=f"steadypod-{part}-") as name:
        directory, (port, metrics_port) = Path(name), free_ports(2)
        options: dict[str, object] = {"namespace": namespace, "metrics-port": metrics_port}
        if part == "webhook":
            write_certificates(directory, LOOPBACK)
            tls = {"tls-cert": directory / "tls.crt", "tls-key": directory / "tls.key"}
            options |= (
                {"port": port, "route-secret": ROUTE_SECRET}
                | tls
                | ({} if default_host else {"host": LOOPBACK})
            )
        command = [*map(str, prefix), str(STEADYPOD), part, *flags(options)]
        with (
            (directory / "log").open("w") as log,
            subprocess.Popen(command, env=api.environment(), stdout=log, stderr=log) as popen,
        ):
            process = Process(popen, directory, port, metrics_port)
            try:
                wait_for(lambda: process.is_healthy() or popen.poll() is not None, what=part, interval=0.05)
                assert popen.poll() is None, (directory / "log").read_text()
                yield process
            finally:
                popen.kill()


@contextmanager
def registered(
    api: Api, name: str, url: str, ca: Path, resource: str = "pods", only_if: str = "true"
) -> Iterator[None]:
    """Send the new pods of `api`'s namespace to a mutating webhook. It takes effect a moment later."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE"]}
    webhook = {
        "name": "pods.lab.test",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": url, "caBundle": base64.b64encode(ca.read_bytes()).decode()},
        "rules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": api.namespace}},
        "matchConditions": [{"name": "only-if", "expression": only_if}],
        "failurePolicy": "Ignore",
        "timeoutSeconds": 2,
        "reinvocationPolicy": "IfNeeded",
        "sideEffects": "None",
    }
    kind, name = "MutatingWebhookConfiguration", f"{name}-{api.namespace}"
    version = "admissionregistration.k8s.io/v1"
    api.create({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "webhooks": [webhook]})
    try:
        yield
    finally:
        api.delete(kind, name)
