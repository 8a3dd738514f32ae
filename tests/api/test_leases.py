"""How the nodes' leases reach the monitor."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from lab import manifests
from lab.wait import wait_for
from lab.workloads import name_of
from steadypod.kube.objects import Key
from steadypod.rules.failover.verdict import NodeState
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.probe import LEASE_NAMESPACE
from steadypod_operator.failover.witnesses import Replica


@pytest.fixture
async def monitor(client):
    monitor = NodeMonitor.of(client, Replica("default"), lambda *_: None)
    yield monitor
    monitor.close()


def renew(api, name, second):
    return api.patch("Lease", name, {"spec": {"renewTime": f"2030-01-01T00:00:0{second}.000000Z"}})


def overdue():
    return REGISTRY.get_sample_value("steadypod_nodes", {"state": "overdue"})


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


async def test_every_page_and_every_change_is_shown_once_across_watches(api, client, monkeypatch):
    monkeypatch.setattr("steadypod.cluster.api._PAGE", 2)
    for name in "abc":
        api.create(manifests.lease(name))
    seen, watches = [], []

    def renew_in_the_first_three():
        watches.append(renew(api, "a", len(watches) + 1) if len(watches) < 3 else None)

    following = asyncio.create_task(
        client.follow(
            Key("Lease", api.namespace, ""),
            lambda lease, event: seen.append((name_of(lease), event)),
            seconds=1,
            on_answer=renew_in_the_first_three,
        )
    )
    await until(lambda: len(watches) > 3)
    api.delete("Lease", "b")
    await until(lambda: ("b", "DELETED") in seen)
    following.cancel()
    assert seen == [("a", None), ("b", None), ("c", None), *[("a", "MODIFIED")] * 3, ("b", "DELETED")]


async def test_a_renewal_that_a_stalled_watch_replays_is_no_sign_of_life(api, monitor, node):
    leases = api.within(LEASE_NAMESPACE)
    leases.create(manifests.lease(name_of(node)))
    older, newer, newest = (renew(leases, name_of(node), second) for second in range(3))
    monitor.see_lease(newer)
    monitor.see_lease(older, "MODIFIED")
    assert monitor.state(name_of(node)) is NodeState.UNSURE
    monitor.see_lease(newest, "MODIFIED")
    assert monitor.state(name_of(node)) is NodeState.ALIVE


@pytest.mark.parametrize(("deleted", "expected"), [(False, 1), (True, 0)])
async def test_a_lease_that_ran_out_before_its_node_was_listed_is_overdue(
    api, monitor, node, deleted, expected
):
    lease = api.within(LEASE_NAMESPACE).create(manifests.lease(name_of(node), seconds=1))
    monitor.see_lease(lease)
    await asyncio.sleep(0.5)
    assert overdue() == 0
    if deleted:
        monitor.see_lease(lease, "DELETED")
    monitor.see_node(node, None)
    assert overdue() == expected
