"""What the webhook is measured against, and how to tell that they do the same work."""

import base64
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from ssl import create_default_context

import httpx
import jsonpatch
import yaml

from lab import tools
from lab.api import Api, Object
from lab.api_server import free_ports
from lab.control_plane import LOOPBACK, write_certificates
from lab.paths import LOGS
from lab.shell import flags, run
from lab.wait import wait_for
from steadypod.marks import APPLIED

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Server:
    """A mutating webhook."""

    name: str
    pid: int
    url: str
    ca: Path

    def edit(self, review: bytes) -> Object:
        """The review's pod, once this server's patch is applied."""
        tls, headers = create_default_context(cafile=self.ca), {"Content-Type": "application/json"}
        answer = httpx.post(self.url, content=review, headers=headers, verify=tls, trust_env=False)
        patch = answer.raise_for_status().json()["response"].get("patch")
        pod = json.loads(review)["request"]["object"]
        return dict(jsonpatch.apply_patch(pod, json.loads(base64.b64decode(patch)) if patch else []))


def outcome(pod: Object) -> Object:
    """What must be equal for two admitted pods to have had the same edits."""
    # The token's volume gets a random name.
    token = next((v["name"] for v in pod["spec"].get("volumes", ()) if "kube-api-access" in v["name"]), None)
    spec = json.dumps(pod["spec"])
    annotations = dict(pod["metadata"].get("annotations", {}))
    record = json.loads(annotations.pop(APPLIED, "null"))
    return {
        "spec": json.loads(spec.replace(token, "token") if token else spec),
        "annotations": annotations,
        "record": record,
    }


def opa_version() -> str:
    return "OPA " + run(tools.opa(), "version").split()[1]


@contextmanager
def opa(title: str, policy: str, prefix: Sequence[str]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="steadypod-opa-") as name:
        directory, (port,) = Path(name), free_ports(1)
        write_certificates(directory, LOOPBACK)
        options = {
            "addr": f"{LOOPBACK}:{port}",
            "tls-cert-file": directory / "tls.crt",
            "tls-private-key-file": directory / "tls.key",
            "log-level": "error",  # By default it logs every request, which steadypod does not.
            "skip-version-check": "true",
        }
        command = [*prefix, str(tools.opa()), "run", "--server", *flags(options), str(_HERE / policy)]
        with (LOGS / f"opa-{policy}.log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
            server = Server(title, process.pid, f"https://{LOOPBACK}:{port}/", directory / "ca.crt")
            try:
                wait_for(lambda: _is_up(server), what=f"OPA (logs are in {LOGS})")
                yield server
            finally:
                process.kill()


def bind_policy(api: Api) -> None:
    """Have the API server itself edit the new pods of `api`'s namespace. It takes effect a moment later."""
    policy = yaml.safe_load((_HERE / "policy.yaml").read_text())
    selector = {"matchLabels": {"kubernetes.io/metadata.name": api.namespace}}
    spec = {"policyName": policy["metadata"]["name"], "matchResources": {"namespaceSelector": selector}}
    api.create(policy)
    api.create(policy | {"kind": "MutatingAdmissionPolicyBinding", "spec": spec})


def _is_up(server: Server) -> bool:
    try:
        tls = create_default_context(cafile=server.ca)
        return httpx.get(f"{server.url}health", verify=tls, trust_env=False).is_success
    except httpx.TransportError:
        return False
