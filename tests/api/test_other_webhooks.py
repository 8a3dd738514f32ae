"""Admission beside real webhooks of others, which the API server calls again as it does ours."""

import base64
import json
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab import manifests, processes
from lab.api import ApiError
from lab.control_plane import LOOPBACK, write_certificates
from lab.manifests import OPT_IN, opted_in
from lab.wait import wait_for

GRACE = "terminationGracePeriodSeconds"
GATES = [{"conditionType": "target-health.elbv2.k8s.aws/web"}]


def edits(job, spec):
    match job:
        case "proxy" if len(spec["containers"]) == 1:
            yield "/spec/containers/0", {"name": "proxy", "image": "proxy"}
        case "gate" if "readinessGates" not in spec:
            yield "/spec/readinessGates", GATES
        case "cap" if spec[GRACE] > 50:
            yield f"/spec/{GRACE}", 50


class Other(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        job = self.path.strip("/").partition("?")[0]
        patch = [
            {"op": "add", "path": at, "value": value} for at, value in edits(job, request["object"]["spec"])
        ]
        response = {"uid": request["uid"], "allowed": True}
        if patch:
            response |= {
                "patchType": "JSONPatch",
                "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
            }
        self.send_response(200)
        self.end_headers()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def register(api, webhook, tmp_path):
    """Registers the others' webhooks by {name: job}, and returns once all are in force."""
    write_certificates(tmp_path, LOOPBACK)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
    with ThreadingHTTPServer((LOOPBACK, 0), Other) as server, ExitStack() as stack:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)

        def register(jobs):
            for name, job in jobs.items():
                url = f"https://{LOOPBACK}:{server.server_port}/{job}"
                stack.enter_context(processes.registered(api, name, url, tmp_path / "ca.crt"))
            wait_for(
                lambda: (
                    not [edit for job in jobs.values() for edit in edits(job, admitted(api, **{GRACE: 99}))]
                )
            )

        yield register


def admitted(api, **options):
    return api.create(manifests.pod(**options), dry_run=True)["spec"]


def sleeps(spec):
    return [
        each.get("lifecycle", {}).get("preStop", {}).get("sleep", {}).get("seconds")
        for each in spec["containers"]
    ]


CASES = {
    "an injected container": ({"mesh": "proxy"}, {}, [10, 10], 40),
    "and an injected gate": ({"aws": "gate", "mesh": "proxy"}, {}, [60, 60], 90),
    "a cap with room": ({"kyverno": "cap"}, {}, [10], 40),
    "a cap with little": ({"kyverno": "cap"}, {GRACE: 45}, [5], 50),
    "a cap with none": ({"kyverno": "cap"}, {GRACE: 60}, [None], 50),
    "a cap and a long delay": ({"kyverno": "cap"}, {"annotations": opted_in(drain_seconds=120)}, [20], 50),
    "a cap and the pod's own gate": ({"kyverno": "cap"}, {"readinessGates": GATES}, [20], 50),
    "a gate, then a cap": ({"aws": "gate", "kyverno": "cap"}, {}, [20], 50),
    "a cap, then a gate": ({"kyverno": "cap", "lb": "gate"}, {}, [20], 50),
    "a gate and a container, and a cap after all of ours": (
        {"aws": "gate", "mesh": "proxy", "zzzzz": "cap"},
        {},
        [20, 20],
        50,
    ),
    "a gate and a cap, both after all of ours": ({"zzzzy": "gate", "zzzzz": "cap"}, {}, [10], 40),
}


@pytest.mark.parametrize(("jobs", "pod", "expected", "grace"), CASES.values(), ids=CASES)
def test_the_pod_is_valid_and_the_app_keeps_its_shutdown_time(api, register, jobs, pod, expected, grace):
    register(jobs)
    spec = admitted(api, **{"annotations": OPT_IN} | pod)
    assert (sleeps(spec), spec[GRACE]) == (expected, grace)


def test_lengthening_the_sleep_in_a_last_call_that_a_cap_follows_would_reject_the_pod(api, webhook, register):
    """The control: this is what the first webhook would do if it took its second call for the last word."""
    kind = "MutatingWebhookConfiguration"
    api.delete(kind, f"zzzz-steadypod-{api.namespace}")
    url = [{"op": "replace", "path": "/webhooks/0/clientConfig/url", "value": webhook.route("mutate-last")}]
    api.patch(kind, f"00-steadypod-{api.namespace}", url)
    register({"aws": "gate", "kyverno": "cap"})
    with pytest.raises(ApiError, match=r"422.*preStop"):
        admitted(api, annotations=OPT_IN)
