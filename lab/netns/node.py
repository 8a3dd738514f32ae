"""The configuration of a node's daemons. Timings are Kubernetes' defaults."""

import json
from pathlib import Path

from lab import images, tools
from lab.control_plane import ControlPlane, daemon
from lab.netns import network
from lab.netns.machine import Machine

_CONTAINERD = """\
version = 2

[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/containerd-opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
# Sandboxes and CI runners often lack CAP_SYS_RESOURCE, AppArmor and the hugetlb controller.
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{ bin_dir = "{plugins}", conf_dir = "{networks}" }}
"""


def configure(node: Machine, plane: ControlPlane) -> None:
    networks = node.directory / "cni"
    networks.mkdir(parents=True)
    (networks / "lab.conflist").write_text(json.dumps(_pod_network(node.name)))

    containerd = node.directory / "containerd.toml"
    plugins = tools.runtime() / "lib/cni"
    containerd.write_text(_CONTAINERD.format(pause=images.PAUSE, plugins=plugins, networks=networks))

    kubelet = node.directory / "kubelet.json"
    kubelet.write_text(json.dumps(_kubelet(plane.ca)))

    options = {"config": kubelet, "kubeconfig": plane.kubeconfig, "node-ip": network.address(node.name)}
    services = {
        "containerd": ["containerd", f"--config={containerd}"],
        "kubelet": daemon("kubelet", options),
        "kube-proxy": kube_proxy(plane, node.name),
    }
    node.configure(services, path=[tools.containerd(), tools.runtime() / "bin"])


def kube_proxy(plane: ControlPlane, node: str) -> list[str]:
    """It goes before the runtime, or a crowd of starting pods would delay every change of endpoints."""
    options = {
        "kubeconfig": plane.kubeconfig,
        "hostname-override": node,
        "cluster-cidr": network.POD_NETWORK,
        "conntrack-max-per-core": 0,  # The table's size is a machine-wide setting.
        "oom-score-adj": 0,
    }
    return ["nice", "--adjustment=-15", *daemon("kube-proxy", options)]


def content_store(node: Machine) -> Path:
    """Where containerd keeps image blobs, each named by its digest."""
    return node.directory / "var/lib/containerd/io.containerd.content.v1.content/blobs/sha256"


def _pod_network(node: str) -> dict[str, object]:
    addresses = {"type": "host-local", "subnet": network.pod_network(node), "routes": [{"dst": "0.0.0.0/0"}]}
    return {"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": addresses}]}


def _kubelet(ca: Path) -> dict[str, object]:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": "cgroupfs",
        "authentication": {"x509": {"clientCAFile": str(ca)}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "volumePluginDir": "/var/lib/volume-plugins",
        "resolvConf": "",
        "clusterDNS": ["127.0.0.1"],  # There is no DNS: fail at once, and without an Event for every pod.
        "oomScoreAdj": 0,
        "maxPods": 250,  # Every twin starts on one node.
        # Ignore the host's swap and disk. A collected image could not be pulled again.
        "failSwapOn": False,
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
    }
