"""A cgroup for each machine, nested in the caller's so that pods stay within the caller's limits."""

from pathlib import Path

from lab.shell import LabError, run

_ROOT = Path("/sys/fs/cgroup")
_KUBELET_NEEDS = {"cpu", "cpuset", "memory", "pids"}


def plan(name: str) -> list[Path]:
    """Where a machine's cgroups go: one for each v1 hierarchy, or one for v2."""
    memberships = _memberships()
    if _is_v2():
        return [_delegating_ancestor(_ROOT / memberships[""]) / name]
    return [
        _mount_point(controllers) / path / name for controllers, path in memberships.items() if controllers
    ]


def create(group: Path) -> None:
    group.mkdir(exist_ok=True)
    if not _is_v2() and (group / "cpuset.cpus").exists():
        for setting in ("cpuset.cpus", "cpuset.mems"):  # They start empty, which admits no process.
            (group / setting).write_text((group.parent / setting).read_text())


def join(group: Path) -> None:
    (group / "cgroup.procs").write_text("0")


def remove(group: Path) -> None:
    if group.exists():
        for child in [child for child in group.iterdir() if child.is_dir()]:
            remove(child)
        group.rmdir()


def mount_own_view() -> None:
    """From inside a new cgroup namespace, replace /sys with one whose cgroup root is this machine's."""
    is_v2 = _is_v2()
    run("mount", "-t", "sysfs", "sysfs", "/sys")
    if is_v2:
        run("mount", "-t", "cgroup2", "cgroup2", _ROOT)
        _set_daemons_apart(_ROOT)
        available = (_ROOT / "cgroup.controllers").read_text().split()
        (_ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in available))
        return
    run("mount", "-t", "tmpfs", "tmpfs", _ROOT)
    for controllers in filter(None, _memberships()):
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        target = _mount_point(controllers)
        target.mkdir()
        run("mount", "-t", "cgroup", "-o", options, "cgroup", target)
        _set_daemons_apart(target)
        if "," in controllers:
            for controller in controllers.split(","):
                (_ROOT / controller).symlink_to(target)


def _set_daemons_apart(root: Path) -> None:
    """As systemd does. Beside the pods' group, each runc process would weigh as much as all pods."""
    create(root / "system")
    join(root / "system")


def _is_v2() -> bool:
    return (_ROOT / "cgroup.controllers").exists()


def _memberships() -> dict[str, str]:
    """This process's group, by the controllers of each hierarchy; "" is the v2 hierarchy."""
    entries = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: path.lstrip("/") for _, controllers, path in entries}


def _mount_point(controllers: str) -> Path:
    return _ROOT / controllers.removeprefix("name=")


def _delegating_ancestor(group: Path) -> Path:
    """The nearest v2 group that hands out what a kubelet needs. The caller's own cannot, as it is in use."""
    for candidate in (group, *group.parents):
        control = candidate / "cgroup.subtree_control"
        if control.exists() and set(control.read_text().split()) >= _KUBELET_NEEDS:
            return candidate
    raise LabError(
        f"No cgroup above this process delegates {', '.join(sorted(_KUBELET_NEEDS))}. "
        "Run the lab from a shell started with `systemd-run --scope --property Delegate=yes bash`."
    )
