"""The chart on a real API server."""

from pathlib import Path

import pytest
import yaml

from lab import manifests
from lab.api import ApiError
from lab.generate.kustomize import CHART, FILE, template
from lab.lifecycle import NAMESPACE
from lab.wait import wait_for

EVERY_OPTION = f"--values={Path(__file__).with_name('every-option.yaml')}"
CUSTOM_KINDS = {
    "Issuer": "cert-manager.io",
    "Certificate": "cert-manager.io",
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
}


def definition(kind, group):
    plural = f"{kind.lower()}s"
    stub = manifests.custom_kind("Rollout")
    stub["metadata"]["name"] = f"{plural}.{group}"
    stub["spec"] |= {"group": group, "names": {"kind": kind, "plural": plural}}
    stub["spec"]["versions"][0]["name"] = "v1"
    return stub


def test_the_chart_applies_with_every_option_on(api_server):
    api_server.apply(*(definition(kind, group) for kind, group in CUSTOM_KINDS.items()))
    wait_for(lambda: all(api_server.list(kind) == [] for kind in CUSTOM_KINDS))
    options = ("--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--output=name")
    applied = api_server.kubectl("apply", *options, "--filename=-", stdin=template(EVERY_OPTION)).split()
    assert {
        "issuer.cert-manager.io/steadypod",
        "certificate.cert-manager.io/steadypod-webhook",
        "servicemonitor.monitoring.coreos.com/steadypod",
        "prometheusrule.monitoring.coreos.com/steadypod",
        "configmap/steadypod-dashboard",
        "daemonset.apps/steadypod-agent",
        "networkpolicy.networking.k8s.io/steadypod",
    } <= set(applied)


@pytest.mark.parametrize("user", [{}, {"runAsUser": 1000680000, "fsGroup": 1000680000}], ids=["own", "any"])
def test_every_pod_meets_the_restricted_level(api_server, user):
    home = api_server.within(NAMESPACE)
    workloads = [each for each in yaml.safe_load_all(template()) if each["kind"] in ("Deployment", "Job")]
    assert len(workloads) == 4
    for workload in workloads:
        spec = workload["spec"]["template"]["spec"]
        assert "runAsUser" not in str(spec), "OpenShift refuses a user id that it did not choose"
        spec["securityContext"] |= user
        home.create(manifests.pod(**spec), dry_run=True)

        del spec["securityContext"]
        with pytest.raises(ApiError, match='violates PodSecurity "restricted'):
            home.create(manifests.pod(**spec), dry_run=True)


@pytest.mark.parametrize("tool", ["kubectl", "kubectl --server-side", "helm"])
def test_applying_again_keeps_what_the_operator_wrote(api_server, operator, registrations, tool):
    def state():
        # The generation would show a reset that the operator had already mended.
        return [(each["metadata"]["generation"], each["webhooks"]) for each in registrations()]

    before = state()
    assert before[1][1][0]["clientConfig"]["service"]["path"].startswith("/evict/")
    if tool == "helm":
        home = api_server.within(NAMESPACE)
        home.helm("install", "steadypod", CHART, "--take-ownership")
        home.helm("upgrade", "steadypod", CHART)
    else:
        api_server.kubectl("apply", *tool.split()[1:], "--kustomize", FILE.parent)
    assert state() == before
