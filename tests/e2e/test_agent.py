"""The node agent, under real clients whose connections outlive a request."""

import pytest

from lab import installed, manifests
from lab.scenarios import node_loss, open_connections

pytestmark = pytest.mark.disruptive

CUT_SECONDS = 20


def still_failing(cluster, api):
    node, twins = node_loss.node_without_leader(api), {"web": manifests.OPT_IN}
    ends = open_connections.last_failures(cluster, api, twins, node, CUT_SECONDS)["web"]
    assert {"grpc", "same-port"} <= ends.keys(), "the cut was felt"
    # A request that has not ended yet is not in the log.
    return {client for client in open_connections.CLIENTS if ends.get(client, CUT_SECONDS) > CUT_SECONDS - 3}


def test_with_the_agent_every_client_recovers_while_the_node_is_still_away(cluster, api):
    with installed.with_agent(cluster):
        assert still_failing(cluster, api) == set()


@pytest.mark.slow
def test_without_it_none_does(cluster, api):
    assert still_failing(cluster, api) == set(open_connections.CLIENTS)
