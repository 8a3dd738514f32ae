"""The test kit, against the control plane on loopback."""

import socket

import pytest

from lab import manifests, workloads
from lab.api import ApiError
from lab.api_server import free_ports
from lab.wait import WaitTimeoutError, wait_for


def test_controllers_turn_a_deployment_into_pods(api):
    api.apply(manifests.deployment("web", replicas=2, nodes=["n1"], prefer="n1", spread=True))
    wait_for(lambda: len(workloads.pods(api, "web")) == 2)
    assert wait_for(lambda: workloads.events(api, "Deployment", "web", "ScalingReplicaSet"))
    assert api.kubectl("get", "deployments", "--output=name") == "deployment.apps/web\n"


def test_a_refusal_carries_its_status_and_message(api):
    with pytest.raises(ApiError, match=r"spec\.replicas") as refusal:
        api.apply(manifests.deployment("web", replicas=-1))
    assert refusal.value.status == 422
    assert api.find("Deployment", "web") is None


def test_a_timeout_says_what_was_awaited_and_what_was_seen(api):
    with pytest.raises(WaitTimeoutError, match=r'(?s)api\.get.*404: pods "absent" not found'):
        wait_for(lambda: api.get("Pod", "absent"), timeout=0)


def test_a_free_port_goes_only_to_a_server_that_asks_for_it():
    address = ("127.0.0.1", free_ports(1)[0])
    with socket.socket() as stranger, pytest.raises(OSError, match="in use"):
        stranger.bind(address)
    socket.create_server(address).close()
