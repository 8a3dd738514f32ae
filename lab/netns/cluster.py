"""The lab in network namespaces."""

import socket
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lab import tools
from lab.cluster import ALL_NODES, CONTROL_PLANE, NODES, Cluster
from lab.control_plane import API_PORT, LOOPBACK, ControlPlane
from lab.images import Image
from lab.netns import builder, network
from lab.netns import node as node_config
from lab.netns.machine import Machine
from lab.paths import STATE
from lab.shell import Arg
from lab.wait import wait_for

_CONTROL = Machine(CONTROL_PLANE)
_CREATED = STATE / "created"


class NamespaceCluster(Cluster):
    @property
    def kubeconfig(self) -> Path:
        return STATE / "kubeconfig"

    def is_up(self) -> bool:
        return _CREATED.exists() and _CONTROL.pid() is not None

    def create(self) -> None:
        tools.apt_install("iproute2", "iptables", "procps")
        plane = ControlPlane(_CONTROL.directory, network.address(CONTROL_PLANE))
        self._start_control_plane(plane)
        for node in NODES:
            node_config.configure(Machine(node), plane)
            self.power_on(node)
            Machine(node).start("containerd", "kubelet", "kube-proxy")
        _CONTROL.start("kube-proxy")
        self.wait_until_healthy()
        wait_for(lambda: self.api.get("ServiceAccount", "default"))
        _CREATED.touch()

    def _start_control_plane(self, plane: ControlPlane) -> None:
        with socket.create_server((LOOPBACK, 0)) as door:
            relay = [sys.executable, "-P", "-m", "lab.netns.relay"]
            _CONTROL.configure(
                {
                    "relay": [*relay, str(door.fileno()), plane.address, str(API_PORT)],
                    "etcd": plane.etcd(),
                    "kube-apiserver": plane.api_server(),
                    "kube-controller-manager": plane.controller_manager(),
                    "kube-scheduler": plane.scheduler(),
                    # The API server calls webhooks at their Services. kube-proxy has to pass for some node.
                    "kube-proxy": node_config.kube_proxy(plane, NODES[0]),
                }
            )
            plane.issue_credentials()
            plane.write_kubeconfig(self.kubeconfig, *door.getsockname())
            _CONTROL.boot(pass_fds=[door.fileno()])
        network.create_bridge()
        _CONTROL.start("relay", "etcd")
        self.start_api_server()
        _CONTROL.start("kube-controller-manager", "kube-scheduler")

    def destroy(self) -> None:
        _CREATED.unlink(missing_ok=True)
        for name in (*ALL_NODES, CONTROL_PLANE):
            Machine(name).halt()

    def provide(self, *images: Image) -> None:
        for image in images:
            builder.build(image)
        stores = [node_config.content_store(Machine(node)) for node in NODES]
        everywhere = set.intersection(*({blob.name for blob in store.glob("*")} for store in stores))
        with self._loading() as archive:
            builder.export(images, archive, omit=everywhere)

    def provide_as(self, image: Image, name: str) -> None:
        builder.build(image)
        with self._loading() as archive:
            builder.export_as(image, archive, name)

    @contextmanager
    def _loading(self) -> Iterator[Path]:
        """Yield the path for an archive, and load it afterwards."""
        with tempfile.TemporaryDirectory(dir=STATE) as directory:
            archive = Path(directory, "images.tar")
            yield archive
            self.load(archive)

    def load(self, archive: Path) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda node: self.ctr(node, "images", "import", archive), NODES))

    def entry_command(self) -> list[str]:
        return _CONTROL.enter("--net")

    def run(self, machine: str, *command: Arg) -> str:
        return Machine(machine).run(*command)

    def address(self, machine: str) -> str:
        return network.address(machine)

    def cut(self, node: str) -> None:
        network.set_link(node, up=False)

    def heal(self, node: str) -> None:
        network.set_link(node, up=True)

    def power_off(self, node: str) -> None:
        network.unplug(node)  # First, or the dying processes would close their connections politely.
        Machine(node).halt()

    def power_on(self, node: str) -> None:
        machine = Machine(node)
        if not machine.pid():
            network.unplug(node)
            machine.boot()
            network.plug(machine)

    def stop_kubelet(self, node: str) -> None:
        Machine(node).stop("kubelet")

    def start_kubelet(self, node: str) -> None:
        Machine(node).start("kubelet")

    def stop_api_server(self) -> None:
        _CONTROL.stop("kube-apiserver")

    def start_api_server(self) -> None:
        _CONTROL.start("kube-apiserver")
        wait_for(self.api.is_ready, 120, f"the API server (see {_CONTROL.log('kube-apiserver')})")
