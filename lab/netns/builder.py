"""Builds real Dockerfiles with neither Docker nor a registry: buildah, on a base made by debootstrap."""

import io
import json
import shutil
import sys
import tarfile
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from lab import tools
from lab.images import Image
from lab.paths import CACHE, ROOT
from lab.shell import Arg, run, say

_SUITE, _PYTHON = "bookworm", (ROOT / ".python-version").read_text().strip()
_BASE = "localhost/lab-base:latest"
_LAYOUT = CACHE / "images"  # An OCI layout that holds every image built so far.
_NAME = "org.opencontainers.image.ref.name"
_REQUIREMENTS = Path("requirements/runtime.txt")


def build(image: Image) -> None:
    if image.versioned_name in _manifests():
        return
    tools.apt_install("buildah")
    tools.cached("base-image", f"{_SUITE} {_PYTHON}", _make_base)
    mounts = _offline_pip(image.files[_REQUIREMENTS].decode()) if _REQUIREMENTS in image.files else []
    say(f"building {image.versioned_name}")
    with image.context() as context:
        _buildah(
            *("build", "--layers", "--isolation=chroot", "--pull-never", f"--build-arg=BASE={_BASE}"),
            *(*mounts, f"--target={image.target}", f"--tag={image.versioned_name}"),
            context,
        )
    _buildah("push", "--disable-compression", image.versioned_name, f"oci:{_LAYOUT}:{image.versioned_name}")


def export(images: Sequence[Image], archive: Path, omit: Container[str]) -> None:
    """Write an OCI archive without the blobs in `omit`. That makes a small change quick to load."""
    manifests = _manifests()
    entries, digests = [], set()
    for image in images:
        entry = manifests[image.versioned_name]
        entries += [entry | {"annotations": {_NAME: name}} for name in (image.name, image.versioned_name)]
        manifest = json.loads(_blob(entry["digest"]).read_text())
        digests |= {part["digest"] for part in (entry, manifest["config"], *manifest["layers"])}
    index = json.dumps({"schemaVersion": 2, "manifests": entries}).encode()
    with tarfile.open(archive, "w") as tar:
        header = tarfile.TarInfo("index.json")
        header.size = len(index)
        tar.addfile(header, io.BytesIO(index))
        for path in (_LAYOUT / "oci-layout", *map(_blob, digests)):
            if path.name not in omit:
                tar.add(path, path.relative_to(_LAYOUT))


def export_as(image: Image, archive: Path, name: str) -> None:
    """Write a Docker archive, whose short names the runtime expands just as it does a pod's."""
    _buildah("push", image.versioned_name, f"docker-archive:{archive}:{name}")


def _manifests() -> dict[str, dict[str, Any]]:
    index = _LAYOUT / "index.json"
    entries = json.loads(index.read_text())["manifests"] if index.exists() else []
    return {entry.get("annotations", {}).get(_NAME, ""): entry for entry in entries}


def _blob(digest: str) -> Path:
    return _LAYOUT.joinpath("blobs", *digest.split(":"))


def _make_base(directory: Path) -> None:
    """Stand in for the official slim Python image: Debian, with `python` and venv."""
    tools.apt_install("debootstrap", "debian-archive-keyring")
    root = directory / "root"
    _unshared("debootstrap", "--variant=minbase", "--include=ca-certificates", _SUITE, root)
    # Not in /usr/local, where its libraries would hide Debian's.
    unneeded = shutil.ignore_patterns(
        "*.a", "conda-meta", "idlelib", "include", "share", "tcl*", "tk8*", "libicu*", "libpython*"
    )
    shutil.copytree(tools.python(_PYTHON), root / "opt/python", symlinks=True, ignore=unneeded)
    for unused in ("dev", "usr/share/doc", "usr/share/locale", "var/cache/apt", "var/lib/apt/lists"):
        shutil.rmtree(root / unused)
    container = _buildah("from", "scratch").strip()
    _buildah("add", container, root, "/")
    _buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/opt/python/bin", container)
    _buildah("commit", "--rm", container, _BASE)
    shutil.rmtree(root)


def _offline_pip(requirements: str) -> list[str]:
    """Mounts that give a build its wheels. The host's pip fetches them, as it knows the local mirrors."""

    def download(directory: Path) -> None:
        (directory / "requirements.txt").write_text(requirements)
        (directory / "pip.conf").write_text("[global]\nno-index = true\nfind-links = /mnt\n")
        pip = (sys.executable, "-m", "pip", "download", "--only-binary=:all:", f"--python-version={_PYTHON}")
        run(*pip, "--no-deps", "--requirement=requirements.txt", cwd=directory)
        run(*pip, "hatchling", cwd=directory)

    wheels = tools.cached("wheels", _PYTHON + requirements, download)
    return [f"--volume={wheels}:/mnt:ro", f"--volume={wheels / 'pip.conf'}:/etc/pip.conf:ro"]


def _buildah(*args: Arg) -> str:
    store = CACHE / "buildah"
    return _unshared(
        "buildah", "--root", store, "--runroot", store / "run", "--storage-driver=overlay", *args
    )


def _unshared(*command: Arg) -> str:
    """Run a command whose mounts must not outlive it, even if it is killed."""
    return run("unshare", "--mount", *command)
