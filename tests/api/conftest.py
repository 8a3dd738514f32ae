"""The real webhook and operator as local processes, each confined to the test's namespace."""

import json
from contextlib import ExitStack

import pytest

from lab import installed, processes
from lab.wait import wait_for
from lab.workloads import fresh_namespace
from steadypod.cluster.api import Api


@pytest.fixture
async def client(api):
    async with Api.connect(kubeconfig=str(api.kubeconfig)) as client:
        yield client


@pytest.fixture
def node(api):
    name = f"node-{api.namespace}"
    yield api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
    api.delete("Node", name)


@pytest.fixture(scope="session")
def webhook_process(api_server):
    with fresh_namespace(api_server) as home, processes.running(home, "webhook", home.namespace) as process:
        yield process


@pytest.fixture
def webhook(api, webhook_process):
    """The webhook, in the path of every new pod of the test's namespace."""
    route, ca = webhook_process.route, webhook_process.directory / "ca.crt"
    with (
        processes.registered(
            api, "zzzz-steadypod", route("mutate-last"), ca, only_if="has(object.spec.readinessGates)"
        ),
        processes.registered(api, "00-steadypod", route("mutate"), ca),
    ):
        wait_for(lambda: installed.protects(api))
        yield webhook_process


@pytest.fixture
def home(api):
    """The namespace that the operator takes for its own."""
    selector = json.dumps({"matchLabels": {"kubernetes.io/metadata.name": api.namespace}})
    with fresh_namespace(api) as home:
        config = {"metadata": {"name": "steadypod"}, "data": {"namespace-selector": selector}}
        home.create({"apiVersion": "v1", "kind": "ConfigMap"} | config)
        yield home


@pytest.fixture
def start_operator(home):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(processes.running(home, "operator", home.namespace))
