"""The images that a lab holds, and the files that each is built from."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.paths import ROOT

APP = "localhost/lab-app:lab"
NGINX = "localhost/lab-nginx:lab"
ROUTER = "localhost/lab-router:lab"
CONNECTIONS = "localhost/lab-connections:lab"
FRAMEWORKS = "localhost/lab-frameworks:lab"
PAUSE = "localhost/lab-pause:lab"
STEADYPOD_REPOSITORY = "localhost/steadypod"
STEADYPOD = f"{STEADYPOD_REPOSITORY}:lab"  # Always the latest build.


@dataclass(frozen=True)
class Image:
    name: str
    files: Mapping[Path, bytes]  # A snapshot, so that an edit during the build cannot falsify the tag.
    target: str

    @property
    def tag(self) -> str:
        """A hash of the sources."""
        return hashlib.sha256(repr((self.target, sorted(self.files.items()))).encode()).hexdigest()[:12]

    @property
    def versioned_name(self) -> str:
        return f"{self.name.rpartition(':')[0]}:{self.tag}"

    @contextmanager
    def context(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="steadypod-context-") as directory:
            for name, content in self.files.items():
                path = directory / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            yield Path(directory)


def steadypod(tree: Path = ROOT, name: str = STEADYPOD) -> Image:
    """The product, from the files that .dockerignore lets in."""
    rules = (tree / ".dockerignore").read_text().splitlines()
    allowed = [rule.removeprefix("!") for rule in rules if rule.startswith("!")]
    return Image(name, _snapshot(tree, "Dockerfile", *allowed), "steadypod")


def fixtures() -> list[Image]:
    files = _snapshot(ROOT / "lab/containers", ".")
    targets = {PAUSE: "pause", APP: "app", NGINX: "nginx", ROUTER: "router", CONNECTIONS: "connections"}
    return [Image(name, files, target) for name, target in targets.items()]


def frameworks() -> Image:
    """Large, and so provided only where it is needed."""
    return Image(FRAMEWORKS, _snapshot(ROOT / "lab/containers", "."), "frameworks")


def _snapshot(root: Path, *entries: str) -> dict[Path, bytes]:
    return {
        path.relative_to(root): path.read_bytes()
        for entry in entries
        for path in (root / entry, *(root / entry).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
