"""Fetches the lab's programs by package name, into the cache."""

import asyncio
import functools
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import rattler

from lab.paths import CACHE, locked
from lab.shell import LabError, run, say, succeeds

_PATCH_RELEASES = {"1.30": "1.30.3", "1.34": "1.34.3"}


def kubernetes_version() -> str:
    version = os.environ.get("STEADYPOD_LAB_KUBERNETES") or "1.34"
    version = _PATCH_RELEASES.get(version, version)
    if version.count(".") != 2:
        known = ", ".join(_PATCH_RELEASES)
        raise LabError(f"STEADYPOD_LAB_KUBERNETES must be {known} or a full version, not {version!r}")
    return version


def clients() -> Path:
    """The directory of kubectl and helm."""
    return _conda("clients", f"kubernetes-client =={kubernetes_version()}", "kubernetes-helm 4.*") / "bin"


def servers() -> Path:
    """The directory of etcd and of Kubernetes' own daemons."""
    version = kubernetes_version()
    return _conda("servers", f"kubernetes-server =={version}", f"kubernetes-node =={version}", "etcd") / "bin"


def runtime() -> Path:
    """The prefix of runc and the CNI plugins."""
    return _conda("runtime", "runc", "cni-plugins")


def python(version: str) -> Path:
    """The prefix of a Python that finds its files wherever it is put."""
    return _conda("python", f"python {version}.* *_cp{version.replace('.', '')}")


def opa() -> Path:
    """Open Policy Agent, the peer in the webhook's benchmark."""
    return _conda("opa", "opa 1.17.*") / "bin/opa"


def actionlint() -> Path:
    return _conda("actionlint", "actionlint") / "bin/actionlint"


def containerd() -> Path:
    """The directory of containerd: unpacked, since installing it starts a service and evicts Docker's."""
    return _unpacked("containerd") / "usr/bin"


def promtool() -> Path:
    """Prometheus' own checker, unpacked from Debian: conda-forge's package leaves it out."""
    # Older releases have it in the package of the server.
    return Path(shutil.which("promtool") or _unpacked("promtool", "prometheus") / "usr/bin/promtool")


def apt_install(*packages: str) -> None:
    """Install whichever of these plain tools are missing."""
    if missing := [package for package in packages if not succeeds("dpkg-query", "--listfiles", package)]:
        say(f"installing {', '.join(missing)}")
        _apt_update()
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "install", "--yes", "--no-install-recommends", *missing, env=environment)


def cached(name: str, key: str, fill: Callable[[Path], None]) -> Path:
    """A directory that `fill` has populated to the end, once for each key."""
    directory = CACHE / "tools" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
    complete = directory / ".complete"
    with locked(name):
        if not complete.exists():
            say(f"fetching {name}")
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            fill(directory)
            complete.touch()
    return directory


def _unpacked(*names: str) -> Path:
    """The files of the first of these Debian packages that exists. It needs no root."""

    def unpack(directory: Path) -> None:
        _apt_update()
        known = (each for each in names if succeeds("apt-get", "download", "--print-uris", each))
        run("apt-get", "download", next(known, names[0]), cwd=directory)
        (package,) = directory.glob("*.deb")
        run("dpkg-deb", "--extract", package, directory)
        package.unlink()

    return cached(names[0], "", unpack)


def _conda(name: str, *specs: str) -> Path:
    async def install(prefix: Path) -> None:
        downloads = CACHE / "conda"
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    return cached(name, " ".join(specs), lambda prefix: asyncio.run(install(prefix)))


@functools.cache
def _apt_update() -> None:
    if not shutil.which("apt-get"):
        raise LabError("Without Docker and kind, the lab needs Debian or Ubuntu.")
    # One unreachable third-party source fails the update but does no harm.
    succeeds("apt-get", "update")
