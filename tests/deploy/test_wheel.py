"""The built wheel, installed where the checkout cannot be imported."""

import base64
import json
import re
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from lab import manifests, processes
from lab.lifecycle import NAMESPACE
from lab.paths import ROOT
from lab.shell import run
from lab.wait import wait_for


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    dist, venv = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={dist}", cwd=ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    run(*pip, "install", "--no-index", "--no-deps", *dist.glob("*.whl"))
    # This lends the dependencies but not the checkout, as Python reads no .pth file in a borrowed path.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return venv


@pytest.fixture(autouse=True)
def _from_the_wheel(venv, monkeypatch):
    monkeypatch.chdir(venv)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(processes, "STEADYPOD", venv / "bin/steadypod")


@pytest.mark.parametrize(
    "package", ["steadypod", "steadypod_cli", "steadypod_webhook", "steadypod_operator", "steadypod_agent"]
)
def test_each_package_comes_from_the_wheel(venv, package):
    file = run(venv / "bin/python", "-c", f"import {package}; print({package}.__file__)")
    assert Path(file).is_relative_to(venv)


def test_check_reports_findings(venv):
    command = [venv / "bin/steadypod", "check", "--output=json", "-"]
    result = subprocess.run(
        command, input=json.dumps(manifests.deployment("web")), capture_output=True, text=True
    )
    assert result.returncode == 1, result.stderr
    (workload,) = json.loads(result.stdout)["workloads"]
    assert workload["name"] == "web"
    assert workload["findings"]


def test_the_webhook_patches_a_pod(api):
    request = {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "namespace": api.namespace}
    review = {
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": request | {"object": manifests.pod(annotations=manifests.OPT_IN)},
    }
    with processes.running(api, "webhook", NAMESPACE) as webhook, webhook.client() as client:
        response = client.post(webhook.route("mutate"), json=review).json()["response"]
    assert b"preStop" in base64.b64decode(response["patch"])


def test_the_operator_watches_the_cluster(api):
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "seen-by-the-wheel"}})
    with processes.running(api, "operator", NAMESPACE) as operator:
        wait_for(lambda: operator.metric("steadypod_nodes", state="watched") == len(api.list("Node")))


def test_the_lowest_versions_allowed_are_those_that_the_tests_run():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = dict(re.match(r"([\w-]+)>=([\d.]+)", each).groups() for each in wanted)
    locked = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements/dev.txt").read_text(), re.MULTILINE))
    assert lowest == {name: locked[name] for name in lowest}
