"""Choosing a kind of lab, bringing it up and taking it down."""

import os
import shutil
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager

from lab import images, tools
from lab.cluster import NODES, SIZE_FILE, ZONES, Cluster
from lab.kind import KindCluster
from lab.netns.cluster import NamespaceCluster
from lab.paths import LOGS, ROOT, STATE, locked
from lab.shell import LabError, say, succeeds

NAMESPACE = "steadypod-system"
RELEASE = "steadypod"
CHART = ROOT / "deploy/chart"
WITH_AGENT = "--set=agent.enabled=true"

_BACKENDS: dict[str, type[Cluster]] = {"kind": KindCluster, "namespaces": NamespaceCluster}
_BACKEND_FILE = STATE / "backend"


class UnavailableError(LabError):
    """This machine has no lab to offer."""


def running() -> Cluster:
    """The lab that is up."""
    cluster = _existing()
    if not cluster or not cluster.is_up():
        raise UnavailableError("No lab is up. Start one with `lab/run up`.")
    return cluster


def is_up() -> bool:
    cluster = _existing()
    return cluster is not None and cluster.is_up()


def up(*, bare: bool = False) -> Cluster:
    """Start whatever is missing, and leave the rest alone."""
    with locked("lab"):
        cluster = _resume() if is_up() else _create()
    if not bare and not is_installed(cluster):
        install(cluster)
    return cluster


def down() -> None:
    with locked("lab"):
        _destroy()


@contextmanager
def session(*helm_args: str, bare: bool = False) -> Iterator[Cluster]:
    """A lab with the current sources, taken down afterwards unless it was already up."""
    was_up = is_up()
    try:
        cluster = up(bare=True)
        if bare:
            provide_images(cluster)
        else:
            install(cluster, *helm_args)
        yield cluster
    finally:
        if not was_up:
            down()


def provide_images(cluster: Cluster) -> images.Image:
    """Bring every image on the nodes up to date, and return steadypod's."""
    steadypod = images.steadypod()
    with locked("images"):
        cluster.provide(*images.fixtures(), steadypod)
    return steadypod


def provide_default_image(cluster: Cluster) -> str:
    """Give steadypod's image the name that the manifests use unless told otherwise, and return it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    name = f"{project['name']}:{project['version']}"
    with locked("images"):
        cluster.provide_as(images.steadypod(), name)
    return name


def install(cluster: Cluster, *helm_args: str) -> None:
    """Build steadypod, then install or upgrade its chart."""
    image = provide_images(cluster)
    say(f"installing {image.versioned_name}")
    cluster.api.within(NAMESPACE).helm(
        *("upgrade", "--install", RELEASE, CHART, "--create-namespace", "--wait", "--timeout=2m"),
        f"--set=image.repository={images.STEADYPOD_REPOSITORY}",
        f"--set-string=image.tag={image.tag}",  # A hash can be all digits.
        *helm_args,
    )


def is_installed(cluster: Cluster) -> bool:
    return RELEASE in cluster.api.within(NAMESPACE).helm("list", "--deployed", "--short").split()


def _existing() -> Cluster | None:
    return _BACKENDS[_BACKEND_FILE.read_text()]() if _BACKEND_FILE.exists() else None


def _choose_backend() -> str:
    docker = succeeds("docker", "info")
    if docker and shutil.which("kind"):
        return "kind"
    if sys.platform == "linux" and os.geteuid() == 0:
        return "namespaces"
    lack = "kind is not installed" if docker else "no Docker engine answers"
    raise UnavailableError(
        f"A lab needs either Docker and kind, or root on Linux: {lack}, and this is not root."
    )


def _create() -> Cluster:
    backend, version = _choose_backend(), tools.kubernetes_version()
    _destroy()  # What a killed lab left behind.
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir()
    STATE.mkdir(mode=0o700)
    _BACKEND_FILE.write_text(backend)
    SIZE_FILE.write_text(str(len(NODES)))
    cluster = _BACKENDS[backend]()
    say(f"starting Kubernetes {version} on {backend}; logs are in {LOGS}")
    try:
        cluster.create()
        for node, zone in ZONES.items():
            cluster.api.patch("Node", node, {"metadata": {"labels": {"topology.kubernetes.io/zone": zone}}})
        provide_images(cluster)
    except BaseException:
        _destroy()
        raise
    return cluster


def _resume() -> Cluster:
    cluster = running()
    version = cluster.api.request("GET", "/version").json()["gitVersion"]
    if os.environ.get("STEADYPOD_LAB_KUBERNETES") and not version.startswith(
        f"v{tools.kubernetes_version()}"
    ):
        raise LabError(f"A lab with Kubernetes {version} is up. Take it down first with `lab/run down`.")
    if (size := SIZE_FILE.read_text()) != str(len(NODES)):
        raise LabError(f"A lab of {size} nodes is up. Take it down first with `lab/run down`.")
    for node in NODES:
        cluster.power_on(node)
    return cluster


def _destroy() -> None:
    if cluster := _existing():
        cluster.destroy()
    if STATE.exists():
        shutil.rmtree(STATE)
