"""`preview`, and that it foretells what the real webhook does."""

import json
from pathlib import Path

import pytest
import yaml

from lab import installed, manifests, processes
from lab.wait import wait_for
from lab.workloads import fresh_namespace

SHOP = list(yaml.safe_load_all(Path(__file__).with_name("shop.yaml").read_text()))
ON = {"steadypod.dev/enabled": "true"}
APPLIED = "steadypod.dev/applied"


def previewed(steadypod, *objects):
    listing = json.loads(steadypod("preview", "-", "-o", "json", stdin=yaml.safe_dump_all(objects)).stdout)
    assert (listing["apiVersion"], listing["kind"]) == ("v1", "List")
    return listing["items"]


def test_the_diff_gives_the_reason_for_each_change_and_skip(steadypod):
    output = steadypod("preview", "-", stdin=yaml.safe_dump_all(SHOP)).stdout
    assert "- terminationGracePeriodSeconds: 120\n+ terminationGracePeriodSeconds: 135\n" in output
    assert "-     path: /healthz\n+     path: /readyz\n      port: http\n" in output
    assert "# keeps serving for 15 s while traffic moves away" in output
    assert 'skipped drain: container "proxy" keeps its own preStop hook' in output


@pytest.mark.parametrize(
    "annotations", [{}, {"steadypod.dev/enabled": "no"}, ON | {"steadypod.dev/dry-run": "1"}]
)
def test_a_workload_is_shown_as_if_it_had_opted_in(steadypod, annotations):
    [pod] = previewed(steadypod, manifests.deployment("web", annotations=annotations))
    assert installed.is_protected(pod)


def test_a_job_is_left_as_it_is(steadypod):
    template = manifests.deployment("once", pod_spec={"restartPolicy": "Never"})["spec"]["template"]
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "once"},
        "spec": {"template": template},
    }
    assert "as it runs to completion" in steadypod("preview", "-", stdin=yaml.dump(job)).stdout
    [pod] = previewed(steadypod, job)
    assert "lifecycle" not in pod["spec"]["containers"][0]
    assert "annotations" not in pod["metadata"]


def within(actual, expected):
    """`actual` without the fields that `expected` lacks, such as the API server's other defaults."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {
            key: within(actual.get(key, value if value == [] else None), value)
            for key, value in expected.items()
        }
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(within, actual, expected, strict=True))
    return actual


def test_preview_gives_the_pods_that_the_real_webhook_gives(steadypod, api):
    database = manifests.deployment("database", annotations=ON | {"steadypod.dev/failover-seconds": "2m"})
    del database["spec"]["strategy"]
    gate = {"readinessGates": [{"conditionType": "target-health.elbv2.k8s.aws/web"}]}
    objects = [
        *reversed(SHOP),
        manifests.deployment("plain", annotations=ON),
        manifests.deployment("balanced", pod_annotations=ON, pod_spec=gate),
        manifests.deployment(
            "recreated", annotations=ON | {"steadypod.dev/readiness-port": "81"}, strategy=manifests.RECREATE
        ),
        database | {"kind": "StatefulSet"},
    ]
    with (
        fresh_namespace(api) as home,
        processes.running(home, "webhook", home.namespace) as webhook,
        processes.registered(api, "00-steadypod", webhook.route("mutate"), webhook.directory / "ca.crt"),
    ):
        wait_for(lambda: installed.protects(api))
        api.apply(*objects)
        expected = previewed(steadypod, *objects)
        labels = [f"app={pod['metadata']['name']}" for pod in expected]
        actual = [wait_for(lambda label=label: api.list("Pod", labels=label))[0] for label in labels]

    assert len(expected) == 5
    for real, foretold in zip(actual, expected, strict=True):
        # The record lists every change, so equal records mean that the webhook made no other.
        assert json.loads(real["metadata"]["annotations"][APPLIED]) == json.loads(
            foretold["metadata"]["annotations"][APPLIED]
        )
        foretold["spec"].pop("volumes", None)  # The API server adds one for the service account.
        assert within(real["spec"], foretold["spec"]) == foretold["spec"]
