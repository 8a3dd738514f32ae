"""How long `steadypod check` and `status` take, from the start of the process to its end."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import yaml

from lab import manifests
from lab.api_server import api_server
from lab.bench import bulk, meters, report
from lab.installed import PARTS
from lab.lifecycle import NAMESPACE
from lab.manifests import OPT_IN
from lab.shell import LabError
from lab.wait import wait_for
from lab.workloads import fresh_namespace, name_of, pods

WORKLOADS = 5000
_REPEATS = 2000
_DEPLOYMENTS = report.scaled(10_000, least=10)
_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_COMMAND = Path(sys.executable).with_name("steadypod")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="steadypod-bench-") as name:
        one, stream, folder = (Path(name, each) for each in ("one.yaml", "all.yaml", "folder"))
        template = _application()
        texts = [template.replace("NAME", f"app-{number}") for number in range(WORKLOADS)]
        one.write_text(texts[0])
        stream.write_text("".join(texts))
        folder.mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.yaml").write_text(text)

        repeats, many = Path(name, "repeats.yaml"), Path(name, "many")
        repeats.write_text(texts[0] * _REPEATS)
        many.mkdir()
        for number in range(10):
            (many / f"{number}.yaml").write_text("".join(texts).replace("app-", f"app-{number}-"))

        size = f"{stream.stat().st_size / 2**20:.1f} MiB"
        print(f"Each workload is a Deployment and a Service in {template.count(chr(10))} lines.")
        rows = [
            ["One workload", _time(one, "text", workloads=1, runs=9)],
            [f"{WORKLOADS:,} workloads in one file of {size}", _time(stream, "text", WORKLOADS, runs=3)],
            ["The same, with `-o json`", _time(stream, "json", WORKLOADS, runs=3)],
            [f"The same, in {WORKLOADS:,} files", _time(folder, "text", WORKLOADS, runs=3)],
            [f"One workload {_REPEATS:,} times over", _time(repeats, "text", _REPEATS, runs=3)],
            [f"{10 * WORKLOADS:,} workloads in ten files", _time(many, "text", 10 * WORKLOADS, runs=1)],
            ["Peak memory for those, in all processes", f"{_memory(many):,.0f} MiB"],
        ]
    report.conditions()
    report.table(["`steadypod check` on", "Median (range)"], rows)
    report.table(
        ["`steadypod status -A` on", "Median (range)"],
        [[f"{_DEPLOYMENTS:,} Deployments with a pod each", _status()]],
    )


def _status() -> str:
    with api_server() as api, ExitStack() as stack:
        api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        home = api.within(NAMESPACE)
        home.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "steadypod"}})
        for part in PARTS:  # Or status would take steadypod to be down, and have less to work out.
            home.create(manifests.deployment(f"steadypod-{part}", replicas=1))
            (pod,) = wait_for(partial(pods, home, f"steadypod-{part}"))
            home.patch("Pod", name_of(pod), {"status": _READY}, "status")
        namespaces = [stack.enter_context(fresh_namespace(api)) for _ in range(10)]
        for each in namespaces:
            names = (f"app-{number}" for number in range(_DEPLOYMENTS // len(namespaces)))
            bulk.create(each, (manifests.deployment(name, replicas=1, annotations=OPT_IN) for name in names))
        last = f"app-{_DEPLOYMENTS // len(namespaces) - 1}"
        wait_for(lambda: namespaces[-1].get("Deployment", last)["status"]["replicas"], 900, interval=2)
        wait_for(meters.is_quiet, 900, "the controllers to come to rest")
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            done = subprocess.run(
                [_COMMAND, "status", "-A"], env=api.environment(), capture_output=True, text=True
            )
            seconds.append(time.perf_counter() - started)
            if (seen := done.stdout.count(" deployment/app-")) != _DEPLOYMENTS:
                raise LabError(f"status reported {seen} workloads of {_DEPLOYMENTS}: {done.stderr}")
        stack.pop_all()  # They go with the control plane.
    return _spread(seconds)


def _memory(path: Path) -> float:
    with subprocess.Popen([_COMMAND, "check", path], stdout=subprocess.DEVNULL) as process:
        return meters.shared_peak_mib(process)


def _time(path: Path, output: str, workloads: int, runs: int) -> str:
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        done = subprocess.run([_COMMAND, "check", path, "-o", output], capture_output=True, text=True)
        seconds.append(time.perf_counter() - started)
        if done.returncode != 1:
            raise LabError(f"check exited with {done.returncode}: {done.stderr}")
        seen = (
            len(json.loads(done.stdout)["workloads"]) if output == "json" else done.stdout.count("Rollout ")
        )
        if seen != workloads:
            raise LabError(f"check reported {seen} workloads of {workloads}.")
    return _spread(seconds)


def _spread(seconds: list[float]) -> str:
    return (
        f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f} s, of {len(seconds)})"
    )


def _application() -> str:
    """Of a common size, in one namespace with all the others, and with findings to report."""
    deployment = manifests.deployment("NAME", spread=True, scratch="1Gi")
    deployment["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": f"SETTING_{number}", "value": f"NAME-{number}"} for number in range(5)],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": manifests.PORT}},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
    }
    return yaml.safe_dump_all([deployment, manifests.service("NAME")], explicit_start=True)
