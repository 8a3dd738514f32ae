"""The operator's pods under faults. The proof of life is that a new workload gets its Event."""

from contextlib import ExitStack

import pytest

from lab import installed, manifests, workloads
from lab.lifecycle import NAMESPACE
from lab.scenarios.node_loss import node_of
from lab.wait import wait_for
from lab.workloads import name_of

pytestmark = pytest.mark.disruptive


def notices(api, name, timeout=60):
    api.apply(manifests.deployment(name, replicas=0, annotations=manifests.opted_in(drain_seconds="soon")))
    return wait_for(lambda: workloads.events(api, "Deployment", name, "BadSetting"), timeout)


def restarts(pods):
    return [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods]


def ports_to_api_server(api, pod):
    table = api.within(NAMESPACE).kubectl("exec", name_of(pod), "--", "cat", "/proc/net/tcp")
    rows = [line.split() for line in table.splitlines()[1:]]
    ports = [int(row[1][-4:], 16) for row in rows if row[2].endswith(f":{443:04X}") and row[3] == "01"]
    assert len(ports) > 8, "one for each watch"
    return ports


def test_it_goes_on_after_the_leader_is_killed(cluster, api):
    holder = installed.holder(api)
    cluster.kill(installed.leader(api))
    assert notices(api, "web")
    assert installed.holder(api) != holder


def test_it_goes_on_after_the_api_server_restarts(cluster, api):
    cluster.stop_api_server()
    cluster.start_api_server()
    assert notices(api, "web")


@pytest.mark.slow
def test_it_goes_on_after_its_connections_are_silently_dropped(cluster, api):
    operators = installed.own_pods(api, "operator")
    # Only the connections that exist now, as when a NAT gateway forgets them.
    with ExitStack() as stack:
        for pod in operators:
            for port in ports_to_api_server(api, pod):
                stack.enter_context(
                    cluster.dropping(node_of(pod), destination=pod["status"]["podIP"], port=port)
                )
        assert notices(api, "web", timeout=90)
        installed.wait_until_on_guard(api)
    assert restarts(installed.own_pods(api, "operator")) == restarts(operators)
