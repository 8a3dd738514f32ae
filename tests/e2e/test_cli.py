"""The commands against real pods."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import images, installed, manifests
from lab.wait import wait_for
from lab.workloads import deploy

COMMAND = Path(sys.executable).with_name("steadypod")
PROTECTED = manifests.OPT_IN | {"steadypod.dev/drain-seconds": "5"}
FILE_SERVER = """
import http.server, os, pathlib, sys
os.chdir("/scratch")
for name in sys.argv[1:]:
    pathlib.Path(name).touch()
http.server.HTTPServer(("", 8080), http.server.SimpleHTTPRequestHandler).serve_forever()
"""


def start(api, *args):
    command = [COMMAND, *args, "-n", api.namespace, "-o", "json"]
    return subprocess.Popen(
        command, env=api.environment(), text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def steadypod(api, *args):
    process = start(api, *args)
    output, errors = process.communicate(timeout=240)
    assert process.returncode in (0, 1), errors
    return json.loads(output)


@pytest.fixture(autouse=True)
def _webhook_is_up(api):
    wait_for(lambda: installed.protects(api))


def load_pods(api):
    return api.list("Pod", labels="steadypod.dev/drill")


@pytest.mark.parametrize(("annotations", "column"), [({}, "stock"), (PROTECTED, "steadypod")])
@pytest.mark.lossless
def test_a_rollout_goes_as_check_forecasts(api, tmp_path, annotations, column):
    deploy(api, manifests.deployment("web", replicas=3, annotations=annotations))
    [web] = steadypod(api, "check", "--cluster")["workloads"]
    drill = steadypod(api, "drill", "deploy/web", "--yes", "--rate=100", "--html", tmp_path / "drill.html")

    new = drill["clients"]["new"]
    assert drill["recovered"]
    assert new["sent"] > 300
    assert web["forecast"]["rollout"][column]["verdict"] == ("errors" if new["failed"] else "safe"), new
    assert any('steadypod.dev/enabled: "true"' in each for each in drill["advice"]) == (column == "stock")
    assert sum(event["phase"] == "gone" for event in drill["events"]) == 3
    assert f"of {new['sent']:,} failed" in (tmp_path / "drill.html").read_text(encoding="utf-8")
    assert load_pods(api) == []


@pytest.mark.lossless
def test_evicting_the_only_pod_goes_as_check_forecasts(api):
    deploy(api, manifests.deployment("web", replicas=1, annotations=PROTECTED, args=["--start-delay=2"]))
    assert [each["state"] for each in steadypod(api, "status")["workloads"]] == ["protected"]
    drill = steadypod(api, "drill", "deploy/web", "--evict", "--yes")
    assert drill["recovered"]
    assert (drill["forecast"]["verdict"], drill["clients"]["new"]["failed"]) == ("safe", 0)
    assert "EvictionHeld" in [each["reason"] for each in steadypod(api, "status", "deploy/web")["events"]]


def test_drill_removes_its_pod_when_interrupted_and_when_requests_fail_anyway(api):
    deploy(api, manifests.deployment("web", replicas=1, args=["--upstream=127.0.0.1:1"]))
    api.patch(
        "Namespace",
        api.namespace,
        {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}},
    )

    interrupted = start(api, "drill", "deploy/web", "--yes")
    wait_for(lambda: load_pods(api))
    interrupted.send_signal(signal.SIGTERM)
    interrupted.communicate(timeout=30)
    assert (interrupted.returncode, load_pods(api)) == (130, [])

    refused = start(api, "drill", "deploy/web", "--yes")
    assert "fail already (HTTP 502), so nothing was disrupted" in refused.communicate(timeout=150)[1]
    assert (refused.returncode, load_pods(api)) == (2, [])
    assert api.get("Deployment", "web")["metadata"]["generation"] == 1


def test_readyz_is_suggested_only_where_a_pod_really_has_it(api):
    apps = {"has": ["healthz", "readyz"], "lacks": ["healthz"], "answers-all": None}
    deployments = [manifests.deployment(name, replicas=1, scratch="1Mi") for name in apps]
    for deployment, files in zip(deployments, apps.values(), strict=True):
        [app] = deployment["spec"]["template"]["spec"]["containers"]
        app["readinessProbe"]["httpGet"]["path"] = "/healthz"
        app |= {"command": ["python3", "-c", FILE_SERVER, *files]} if files else {}
        deployment["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    api.apply(*deployments)
    for deployment in deployments:
        deploy(api, deployment)

    suggested = {
        workload["name"]: "/readyz" in finding["fix"]
        for workload in steadypod(api, "check", "--cluster")["workloads"]
        for finding in workload["findings"]
        if finding["rule"] == "liveness-style-readiness"
    }
    assert suggested == {"has": True, "lacks": False, "answers-all": False}


def node_server(on_request, on_sigterm):
    program = f"const s = require('http').createServer((_, r) => {on_request}).listen(8080); {on_sigterm}"
    return {"image": images.FRAMEWORKS, "command": ["node", "-e", program]}


SERVERS = {
    "gunicorn": {
        "image": images.FRAMEWORKS,
        "command": [
            "gunicorn",
            "--bind=:8080",
            "--worker-tmp-dir=/dev/shm",
            "wsgiref.simple_server:demo_app",
        ],
    },
    "uvicorn": {
        "image": images.FRAMEWORKS,
        "command": ["uvicorn", "--host=0.0.0.0", "--port=8080", "--lifespan=off", "--app-dir=/", "asgi:app"],
    },
    "node": node_server("r.end()", "process.on('SIGTERM', () => s.close())"),
    "nginx": {"image": images.NGINX},
    "grpc": {
        "image": images.CONNECTIONS,
        "readinessProbe": {"tcpSocket": {"port": 9000}, "periodSeconds": 1},
    },
    "dies": node_server("setTimeout(() => r.end(), 400)", "process.on('SIGTERM', () => process.exit())"),
    "deaf": node_server("r.end()", ""),
}


@pytest.mark.disruptive
@pytest.mark.slow
def test_real_servers_pass_a_drill_and_one_that_dies_with_requests_in_flight_does_not(cluster, api):
    cluster.provide(images.frameworks())
    for name, server in SERVERS.items():
        app = manifests.container() | {"args": []} | server
        spec = {"containers": [app], "terminationGracePeriodSeconds": 6}
        deploy(api, manifests.deployment(name, annotations=PROTECTED, pod_spec=spec))
    api.patch("Service", "grpc", {"spec": {"ports": [{"name": "grpc", "port": 9000}]}})

    def drill(name):
        return steadypod(api, "drill", f"deploy/{name}", "--yes", "--rate=25")

    with ThreadPoolExecutor(2) as pool:
        drills = dict(zip(SERVERS, pool.map(drill, SERVERS), strict=True))
    print({name: (each["clients"], each["exits"]) for name, each in drills.items()})
    assert {name for name, each in drills.items() if each["failures"]} - {"deaf"} == {"dies"}
    assert {each["manner"] for each in drills["dies"]["exits"]} == {"exited at once"}
    assert {each["manner"] for each in drills["deaf"]["exits"]} == {"ignored SIGTERM"}
