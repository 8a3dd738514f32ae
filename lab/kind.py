"""The lab on kind, for machines with a Docker engine."""

from pathlib import Path

import yaml

from lab import tools
from lab.cluster import CONTROL_PLANE, NODES, Cluster
from lab.images import PAUSE, Image
from lab.paths import ROOT, STATE
from lab.shell import Arg, run, succeeds
from lab.wait import wait_for

_NAME = "steadypod-lab"
_CONTAINERS = {
    CONTROL_PLANE: f"{_NAME}-control-plane",
    "n1": f"{_NAME}-worker",
    **{node: f"{_NAME}-worker{node[1:]}" for node in NODES[1:]},
}
_API_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
_PARKED_API_MANIFEST = "/etc/kubernetes/kube-apiserver.yaml"
# Rules rather than `docker network disconnect`, after which a node may come back with another address.
_CUT_RULES = [
    (chain, "--table", "mangle", direction, "eth0", "--jump", "DROP")
    for chain, direction in (("PREROUTING", "--in-interface"), ("POSTROUTING", "--out-interface"))
]


class KindCluster(Cluster):
    @property
    def kubeconfig(self) -> Path:
        return STATE / "kubeconfig"

    def is_up(self) -> bool:
        return self.kubeconfig.exists() and succeeds("docker", "exec", _CONTAINERS[CONTROL_PLANE], "true")

    def create(self) -> None:
        image = f"kindest/node:v{tools.kubernetes_version()}"
        config, layout = STATE / "kind-config.yaml", yaml.safe_load((ROOT / "kind-config.yaml").read_text())
        config.write_text(yaml.safe_dump(layout | {"nodes": layout["nodes"][: 1 + len(NODES)]}))
        _kind("create", "cluster", "--config", config, "--image", image, "--kubeconfig", self.kubeconfig)
        self.wait_until_healthy()

    def destroy(self) -> None:
        _kind("delete", "cluster", "--kubeconfig", self.kubeconfig)

    def provide(self, *images: Image) -> None:
        for image in images:
            if image.name != PAUSE:  # kind brings its own.
                _build_and_load(image, image.name, image.versioned_name)

    def provide_as(self, image: Image, name: str) -> None:
        _build_and_load(image, name)

    def load(self, archive: Path) -> None:
        _kind("load", "image-archive", archive)

    def entry_command(self) -> list[str]:
        return ["env"]

    def run(self, machine: str, *command: Arg) -> str:
        return run("docker", "exec", _CONTAINERS[machine], *command)

    def address(self, machine: str) -> str:
        template = "{{.NetworkSettings.Networks.kind.IPAddress}}"
        return run("docker", "inspect", "--format", template, _CONTAINERS[machine]).strip()

    def cut(self, node: str) -> None:
        for rule in _CUT_RULES:
            self.run(node, "iptables", "--insert", *rule)

    def heal(self, node: str) -> None:
        for rule in _CUT_RULES:
            while succeeds("docker", "exec", _CONTAINERS[node], "iptables", "--delete", *rule):
                pass  # Once for each cut.

    def power_off(self, node: str) -> None:
        run("docker", "kill", _CONTAINERS[node])

    def power_on(self, node: str) -> None:
        run("docker", "start", _CONTAINERS[node])

    def stop_kubelet(self, node: str) -> None:
        self.run(node, "systemctl", "stop", "kubelet")

    def start_kubelet(self, node: str) -> None:
        self.run(node, "systemctl", "start", "kubelet")

    def stop_api_server(self) -> None:
        self.run(CONTROL_PLANE, "mv", _API_MANIFEST, _PARKED_API_MANIFEST)
        wait_for(lambda: not self.api.is_ready())

    def start_api_server(self) -> None:
        self.run(CONTROL_PLANE, "mv", _PARKED_API_MANIFEST, _API_MANIFEST)
        wait_for(self.api.is_ready, 120)


def _kind(*args: Arg) -> None:
    run("kind", *args, "--name", _NAME)


def _build_and_load(image: Image, *names: str) -> None:
    with image.context() as context:
        run("docker", "build", "--target", image.target, *(f"--tag={name}" for name in names), context)
    _kind("load", "docker-image", *names)
