"""The credentials and command lines of a control plane, wherever it runs."""

import base64
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

import yaml
from cryptography import x509

from lab import tools
from lab.shell import flags
from steadypod_operator.installation import pki

LOOPBACK = "127.0.0.1"
SERVICE_NETWORK = "10.96.0.0/16"
API_SERVICE_ADDRESS = "10.96.0.1"
API_PORT = 6443
GO_SETTINGS = {"GOGC": "300"}
"""The daemons have more memory to spare than CPU."""


@dataclass(frozen=True)
class ControlPlane:
    directory: Path
    address: str
    port: int = API_PORT
    etcd_port: int = 2379
    etcd_peer_port: int = 2380

    @property
    def kubeconfig(self) -> Path:
        return self.directory / "kubeconfig"

    @property
    def ca(self) -> Path:
        return self.directory / "ca.crt"

    def issue_credentials(self) -> None:
        write_certificates(self.directory, self.address, API_SERVICE_ADDRESS, LOOPBACK)
        (self.directory / "tokens.csv").write_text(f"{secrets.token_hex()},admin,admin,system:masters\n")
        self.write_kubeconfig(self.kubeconfig, self.address, self.port)

    def write_kubeconfig(self, path: Path, address: str, port: int) -> None:
        token = (self.directory / "tokens.csv").read_text().split(",")[0]
        cluster = {
            "server": f"https://{address}:{port}",
            "certificate-authority-data": base64.b64encode(self.ca.read_bytes()).decode(),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))

    def etcd(self) -> list[str]:
        clients, peers = (f"http://{LOOPBACK}:{port}" for port in (self.etcd_port, self.etcd_peer_port))
        return daemon(
            "etcd",
            {
                "data-dir": self.directory / "etcd",
                "listen-client-urls": clients,
                "advertise-client-urls": clients,
                "listen-peer-urls": peers,
                "initial-advertise-peer-urls": peers,
                "initial-cluster": f"default={peers}",
                "unsafe-no-fsync": "true",  # A busy disk must not look like a sick API server.
            },
        )

    def api_server(self) -> list[str]:
        certificate, key = self.directory / "tls.crt", self.directory / "tls.key"
        options: dict[str, object] = {
            "etcd-servers": f"http://{LOOPBACK}:{self.etcd_port}",
            "bind-address": self.address,
            "advertise-address": self.address,
            "secure-port": self.port,
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "token-auth-file": self.directory / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": SERVICE_NETWORK,
            "kubelet-client-certificate": certificate,
            "kubelet-client-key": key,
            "kubelet-preferred-address-types": "InternalIP",
            "allow-privileged": "true",
            "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",  # As OpenShift does.
        }
        if self.address == LOOPBACK:
            options["endpoint-reconciler-type"] = "none"  # An endpoint may not be a loopback address.
        if tools.kubernetes_version().startswith("1.34."):
            options["feature-gates"] = "MutatingAdmissionPolicy=true"
            options["runtime-config"] = "admissionregistration.k8s.io/v1beta1=true"
        return daemon("kube-apiserver", options)

    def controller_manager(self) -> list[str]:
        return daemon(
            "kube-controller-manager",
            self._sole_client()
            | {
                "root-ca-file": self.ca,
                "service-account-private-key-file": self.directory / "tls.key",
                "use-service-account-credentials": "true",  # Webhooks see who really makes each pod.
                "flex-volume-plugin-dir": self.directory / "volume-plugins",
            },
        )

    def scheduler(self) -> list[str]:
        return daemon("kube-scheduler", self._sole_client())

    def _sole_client(self) -> dict[str, object]:
        return {"kubeconfig": self.kubeconfig, "leader-elect": "false", "secure-port": 0}


def daemon(name: str, options: Mapping[str, object]) -> list[str]:
    return [str(tools.servers() / name), *flags(options)]


def write_certificates(directory: Path, *addresses: str) -> None:
    """Write ca.crt, and tls.crt and tls.key for these IP addresses."""
    for name, content in pki.issue([x509.IPAddress(ip_address(each)) for each in addresses]).files().items():
        (directory / name).write_bytes(content)
