"""A node that dies, and comes back. `make bench` says how fast."""

import time

import pytest

from lab import installed, manifests, workloads
from lab.cluster import KUBELET_PORT, NODES
from lab.manifests import OPT_IN, opted_in
from lab.scenarios import node_loss
from lab.scenarios.drains import deploy_on
from lab.scenarios.node_loss import node_of, replacement, wait_until_settled
from lab.wait import wait_for
from lab.workloads import name_of

pytestmark = pytest.mark.disruptive


def one_on_each_node(api, name, annotations):
    pods = workloads.deploy(api, manifests.deployment(name, replicas=3, annotations=annotations, spread=True))
    assert set(map(node_of, pods)) == set(NODES)
    return pods


def is_node_ready(api, node):
    return workloads.is_ready(api.get("Node", node))


def test_a_dead_node_is_left_long_before_kubernetes_notices_and_nothing_exclusive_is_doubled(cluster, api):
    node = node_loss.node_without_leader(api)
    brief = {"terminationGracePeriodSeconds": 1}

    def exclusive(name, kind="Deployment", **settings):
        annotations = opted_in(failover_seconds=1, drain_seconds=0, **settings)
        options = {"strategy": manifests.RECREATE, "prefer": node, "pod_spec": brief}
        manifest = manifests.deployment(name, replicas=1, annotations=annotations, **options)
        return manifest if kind == "Deployment" else manifests.as_kind(kind, manifest)

    exclusives = [exclusive("recreate"), exclusive("set", "StatefulSet")]
    exclusives += [
        exclusive("recreate-forced", force_delete=True),
        exclusive("set-forced", "StatefulSet", force_delete=True),
    ]
    api.apply(*exclusives)
    web, stock = one_on_each_node(api, "web", OPT_IN), one_on_each_node(api, "stock", {})
    old = {name: wait_for(lambda n=name: workloads.ready_pods(api, n)) for name in map(name_of, exclusives)}
    assert {node_of(pod) for (pod,) in old.values()} == {node}
    (stranded,) = [name_of(pod) for pod in web if node_of(pod) == node]

    def has_new_pod(name):
        return {pod["metadata"]["uid"] for pod in workloads.pods(api, name)} - {
            old[name][0]["metadata"]["uid"]
        }

    with cluster.isolated(node):
        assert installed.is_protected(replacement(api, "web", web))
        assert stranded not in workloads.ready_endpoints(api, "web")
        assert installed.tainted_nodes(api) == [node]
        assert is_node_ready(api, node), "Kubernetes has not noticed yet"
        assert workloads.pods(api, "stock") == stock
        assert not any(map(has_new_pod, old))
        assert workloads.events(api, "Deployment", "recreate", "FailoverSkipped")

        for name in ("recreate", "recreate-forced"):
            workloads.restart(api, name)
        wait_for(lambda: not is_node_ready(api, node), 90)
        for name in ("recreate-forced", "set-forced"):
            wait_for(lambda name=name: has_new_pod(name))
        for kind, name in (("Deployment", "recreate"), ("StatefulSet", "set")):
            (event,) = wait_for(lambda kind=kind, name=name: workloads.events(api, kind, name, "PodStuck"))
            assert (
                f"kubectl delete pod {name_of(old[name][0])} -n {api.namespace} --force" in event["message"]
            )
            assert not has_new_pod(name)

        api.kubectl("taint", "node", node, "node.cloudprovider.kubernetes.io/shutdown:NoSchedule")
        try:
            for name in ("recreate", "set"):
                wait_for(lambda name=name: has_new_pod(name))
        finally:
            api.kubectl("taint", "node", node, "node.cloudprovider.kubernetes.io/shutdown-")
    wait_until_settled(api, "web")


def test_losing_the_leader_and_a_webhook_with_the_node_still_gives_a_protected_replacement(cluster, api):
    node = node_loss.gather_leader_and_webhook(api)
    pods = one_on_each_node(api, "web", OPT_IN)
    with cluster.isolated(node):
        assert installed.is_protected(replacement(api, "web", pods))
        assert is_node_ready(api, node), "Kubernetes has not noticed yet"
    wait_until_settled(api, "web")


@pytest.mark.parametrize(
    ("seconds", "kill_operator"),
    [
        (20, True),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in [(5, False), (5, True), (20, False)]),
        *(pytest.param(120, kill, marks=pytest.mark.slow) for kill in (False, True)),
    ],
)
def test_a_node_that_returns_ends_as_it_began(cluster, api, seconds, kill_operator):
    node = node_loss.node_without_leader(api)
    # Its replacement is not ready in time, so this handover is still under way when the node returns.
    slow = manifests.deployment("slow", replicas=1, annotations=opted_in(drain_seconds=1), prefer=node)
    slow["spec"]["minReadySeconds"] = 25
    api.apply(slow)
    one_on_each_node(api, "web", opted_in(drain_seconds=1))
    wait_for(lambda: workloads.ready_pods(api, "slow"))
    node_loss.wait_for_renewal(api, node)
    time.sleep(7)  # So that even the shortest cut spans a renewal.
    with cluster.isolated(node):
        back = time.monotonic() + seconds
        if seconds > 5:
            wait_for(lambda: installed.marked_pods(api))
        if kill_operator:
            for pod in installed.own_pods(api, "operator"):
                cluster.kill(pod)
        time.sleep(max(0, back - time.monotonic()))
    node_loss.wait_for_renewal(api, node)
    for name in ("web", "slow"):
        wait_until_settled(api, name)


@pytest.mark.slow
def test_a_node_that_is_cordoned_and_rebooted_ends_as_it_began(cluster, api):
    node = node_loss.node_without_leader(api)
    one_on_each_node(api, "web", opted_in(drain_seconds=1))
    api.kubectl("cordon", node)
    cluster.power_off(node)
    wait_for(lambda: installed.tainted_nodes(api))
    cluster.power_on(node)
    wait_until_settled(api, "web")
    assert [taint["key"] for taint in api.get("Node", node)["spec"]["taints"]] == [
        "node.kubernetes.io/unschedulable"
    ]


@pytest.mark.slow
def test_where_the_kubelet_cannot_be_reached_failover_waits_for_kubernetes(cluster, api):
    hosts = [node_of(pod) for pod in installed.own_pods(api, "operator")]
    node = node_loss.node_without_leader(api, avoid=hosts)
    deploy_on(api, [node], manifests.deployment("web", replicas=1, annotations=OPT_IN))
    pods = workloads.pods(api, "web")
    with cluster.dropping(node, source="10.244.0.0/16", port=KUBELET_PORT):
        wait_for(
            lambda: installed.metric(api, installed.leader(api), "steadypod_nodes", state="fast-path-off"),
            200,
        )
        wait_for(lambda: workloads.events(api, "Node", node, "FastFailoverOff"))
        before = node_loss.actions(api)
        with cluster.isolated(node):
            assert installed.is_protected(replacement(api, "web", pods, timeout=150))
        assert not [
            each for each in node_loss.actions(api) - before if "silent" in each or "Tainting" in each
        ]
    wait_until_settled(api, "web")
