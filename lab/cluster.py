"""What every kind of lab offers: its nodes, and ways to hurt them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from lab.api import Api, Object
from lab.images import Image
from lab.paths import STATE
from lab.shell import Arg, LabError
from lab.wait import wait_for
from lab.workloads import is_ready

ALL_NODES = ("n1", "n2", "n3", "n4", "n5", "n6")
SIZE_FILE = STATE / "nodes"
_SIZE = os.environ.get("STEADYPOD_LAB_NODES", "").strip() or (
    SIZE_FILE.read_text() if SIZE_FILE.exists() else "3"
)
if _SIZE not in ("3", "6"):
    raise SystemExit(f"lab: STEADYPOD_LAB_NODES is {_SIZE!r}, and can be 3 or 6.")
NODES = ALL_NODES[: int(_SIZE)]
ZONES = dict(zip(NODES, "aabbcc", strict=True)) if NODES == ALL_NODES else {}
CONTROL_PLANE = "control-plane"
KUBELET_PORT = 10250


class Cluster(ABC):
    """A "machine" below is one of NODES, or CONTROL_PLANE."""

    @property
    @abstractmethod
    def kubeconfig(self) -> Path: ...

    @abstractmethod
    def is_up(self) -> bool: ...

    @abstractmethod
    def create(self) -> None:
        """Start from nothing, and return once the nodes are healthy."""

    @abstractmethod
    def destroy(self) -> None:
        """Remove whatever exists, however little."""

    @abstractmethod
    def provide(self, *images: Image) -> None:
        """Build these images and put them on every node."""

    @abstractmethod
    def provide_as(self, image: Image, name: str) -> None:
        """Put an image on every node under a short name, such as a chart's default."""

    @abstractmethod
    def load(self, archive: Path) -> None:
        """Put the images of a Docker or OCI archive on every node."""

    @abstractmethod
    def entry_command(self) -> list[str]:
        """The prefix that runs a command as near to the cluster's network as this lab allows."""

    @abstractmethod
    def run(self, machine: str, *command: Arg) -> str: ...

    @abstractmethod
    def address(self, machine: str) -> str: ...

    @abstractmethod
    def cut(self, node: str) -> None:
        """Take a node off the network. Its processes run on."""

    @abstractmethod
    def heal(self, node: str) -> None: ...

    @abstractmethod
    def power_off(self, node: str) -> None:
        """Kill everything on a node at once. Its disk survives."""

    @abstractmethod
    def power_on(self, node: str) -> None:
        """Start a node, unless it is running."""

    @abstractmethod
    def stop_kubelet(self, node: str) -> None: ...

    @abstractmethod
    def start_kubelet(self, node: str) -> None: ...

    @abstractmethod
    def stop_api_server(self) -> None: ...

    @abstractmethod
    def start_api_server(self) -> None:
        """Return once it is ready."""

    @cached_property
    def api(self) -> Api:
        return Api(self.kubeconfig)

    def restart_kubelet(self, node: str) -> None:
        self.stop_kubelet(node)
        self.start_kubelet(node)

    def reboot(self, node: str) -> None:
        self.power_off(node)
        self.power_on(node)

    @contextmanager
    def isolated(self, *nodes: str) -> Iterator[None]:
        """Cut these nodes until the block ends."""
        with ExitStack() as stack:
            for node in nodes:
                self.cut(node)
                stack.callback(self.heal, node)
            yield

    @contextmanager
    def dropping(
        self,
        machine: str,
        *,
        source: str = "",
        destination: str = "",
        port: int | None = None,
        share: float = 1,
    ) -> Iterator[None]:
        """Silently drop the matching packets that reach, cross or leave a machine.

        Addresses and the TCP port are those behind any Service: the API server's port is 6443, not 443.
        """
        match = [
            *(["--source", source] if source else []),
            *(["--destination", destination] if destination else []),
            *(["--protocol", "tcp", "--dport", str(port)] if port else []),
            *(["--match", "statistic", "--mode", "random", "--probability", str(share)] if share < 1 else []),
        ]
        with ExitStack() as stack:
            # In the mangle table, these two see every packet after DNAT and before masquerading.
            for chain in ("INPUT", "POSTROUTING"):
                rule = (chain, "--table", "mangle", "--wait", *match, "--jump", "DROP")
                self.run(machine, "iptables", "--insert", *rule)
                stack.callback(self.run, machine, "iptables", "--delete", *rule)
            yield

    def kill(self, pod: Object, signal: str = "KILL") -> None:
        """Signal the main process of each running container, behind the kubelet's back."""
        running = [status for status in pod["status"]["containerStatuses"] if "running" in status["state"]]
        if not running:
            raise LabError(f"{pod['metadata']['name']} has no running container")
        for status in running:
            task = status["containerID"].removeprefix("containerd://")
            self.ctr(pod["spec"]["nodeName"], "tasks", "kill", "--signal", signal, task)

    def ctr(self, node: str, *args: Arg) -> str:
        return self.run(node, "ctr", "--namespace", "k8s.io", *args)

    def recover(self) -> None:
        """Undo whichever faults are in force, cordons too, and wait for healthy nodes."""
        if not self.api.is_ready():
            self.start_api_server()
        for node in NODES:
            self.power_on(node)
            self.heal(node)
            self.start_kubelet(node)
            self.api.patch("Node", node, {"spec": {"unschedulable": None}})
        self.wait_until_healthy()

    def wait_until_ready(self) -> None:
        wait_for(lambda: all(is_ready(self.api.get("Node", name)) for name in NODES), 120, "Ready nodes")

    def wait_until_healthy(self, timeout: float = 120) -> None:
        """Wait until every node is Ready and has no taint."""

        def healthy() -> bool:
            for name in NODES:
                node = self.api.get("Node", name)
                conditions = {each["type"]: each["status"] for each in node["status"]["conditions"]}
                assert conditions["Ready"] == "True", f"{name} is not Ready"
                assert not node["spec"].get("taints"), f"{name} has the taints {node['spec']['taints']}"
            return True

        wait_for(healthy, timeout, "healthy nodes")
