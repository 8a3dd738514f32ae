"""A control plane of these tests' own, with steadypod installed and running under its service accounts."""

from contextlib import ExitStack

import pytest
import yaml

from lab import processes
from lab.api import Api
from lab.api_server import api_server as start_api_server
from lab.generate import kustomize
from lab.installed import PARTS, REGISTRATIONS
from lab.lifecycle import NAMESPACE
from lab.wait import wait_for


@pytest.fixture(scope="package")
def api_server():
    with start_api_server() as api:
        api.kubectl("apply", "--kustomize", kustomize.FILE.parent)
        # Nothing is behind the Service, so the API server must never call it.
        nothing = {"op": "add", "value": {"matchLabels": {"no": "pod"}}}
        for kind, name in REGISTRATIONS:
            each = [n for n, hook in enumerate(api.get(kind, name)["webhooks"]) if not hook["objectSelector"]]
            api.patch(kind, name, [nothing | {"path": f"/webhooks/{n}/objectSelector"} for n in each])
        yield api


@pytest.fixture(scope="package")
def accounts(api_server, tmp_path_factory):
    """The API as each part sees it, by a real token."""
    with ExitStack() as stack:
        clients = {}
        for part in PARTS:
            config = yaml.safe_load(api_server.kubeconfig.read_text())
            token = api_server.within(NAMESPACE).kubectl("create", "token", f"steadypod-{part}")
            config["users"][0]["user"] = {"token": token.strip()}
            file = tmp_path_factory.mktemp(part) / "kubeconfig"
            file.write_text(yaml.safe_dump(config))
            clients[part] = stack.enter_context(Api(file, NAMESPACE))
        yield clients


@pytest.fixture(scope="package")
def registrations(api_server):
    """Reads the webhook configurations."""
    return lambda: [api_server.get(kind, name) for kind, name in REGISTRATIONS]


@pytest.fixture(scope="package")
def operator(accounts, registrations):
    with processes.running(accounts["operator"], "operator", NAMESPACE) as process:
        wait_for(lambda: all(each["webhooks"][0]["clientConfig"]["caBundle"] for each in registrations()))
        yield process


@pytest.fixture(scope="package")
def webhook(accounts, operator):
    with processes.running(accounts["webhook"], "webhook", NAMESPACE) as process:
        yield process
