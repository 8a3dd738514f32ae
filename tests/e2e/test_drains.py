"""`kubectl drain`, under load on new connections."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import installed, manifests, workloads
from lab.cluster import NODES
from lab.manifests import OPT_IN, opted_in
from lab.scenarios.drains import SLOW_START, deploy_on, drain, under_load
from lab.scenarios.node_loss import node_of, wait_until_settled
from lab.shell import CommandError
from lab.wait import wait_for
from lab.workloads import name_of

pytestmark = pytest.mark.disruptive


def app(name, replicas=1, annotations=OPT_IN, **options):
    return manifests.deployment(
        name, replicas=replicas, annotations=annotations, args=[SLOW_START], **options
    )


def generations(api):
    """Any change to a Deployment's spec, and so to spec.replicas, raises its generation."""
    return {name_of(each): each["metadata"]["generation"] for each in api.list("Deployment")}


def messages(api, name, reason):
    return [event["message"] for event in workloads.events(api, "Deployment", name, reason)]


def test_draining_a_node_loses_no_request(api):
    protected = {"single": 1, "budgeted": 1, "pair": 2}
    stock = [app("stock", annotations={}), app("stock-budgeted", annotations={})]
    api.apply(*(manifests.budget(name, minAvailable=1) for name in ("budgeted", "stock-budgeted")))
    # One pod moves at a time, so the others' holds run out before their turns come.
    queued = app("queued", 3, opted_in(surge_timeout_seconds=2, drain_seconds=1))
    api.apply(manifests.budget("queued", minAvailable=3))
    deploy_on(api, ["n2"], *stock, queued, *(app(name, replicas) for name, replicas in protected.items()))
    before, pods = generations(api), api.list("Pod")

    drain(api, "n2", "--dry-run=server", selector="app in (single, pair)")
    assert api.list("Pod") == pods
    assert not messages(api, "single", "EvictionHeld")

    with under_load(api, "stock", *protected) as loads, ThreadPoolExecutor() as pool:
        hopeless = pool.submit(drain, api, "n2", selector="app=stock-budgeted", seconds=15)
        drain(api, "n2", selector="app, app!=stock-budgeted")
    print(*(f"{name}: {load.report}" for name, load in loads.items()), sep="\n")
    assert {name: loads[name].report.failures for name in protected} == {name: [] for name in protected}
    assert loads["stock"].report.failures
    assert "disruption budget" in str(hopeless.exception())
    assert generations(api) == before
    for name in (*protected, "queued"):
        wait_until_settled(api, name)


@pytest.mark.slow
def test_draining_both_nodes_of_a_pair_at_once_loses_no_request(api):
    deploy_on(api, ["n1", "n2"], app("web", 2, spread=True))
    assert {node_of(pod) for pod in workloads.pods(api, "web")} == {"n1", "n2"}
    before = generations(api)
    with under_load(api, "web") as loads, ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: drain(api, node), ["n1", "n2"]))
    assert loads["web"].report.failures == []
    assert generations(api) == before
    wait_until_settled(api, "web")
    assert {node_of(pod) for part in installed.PARTS for pod in installed.own_pods(api, part)} == {"n3"}
    for node in ("n1", "n2"):
        api.kubectl("uncordon", node)
    installed.wait_until_on_guard(api)  # Which takes each part's replicas to be on two nodes again.


@pytest.mark.slow
def test_draining_every_node_in_turn_loses_no_request(api):
    api.apply(manifests.budget("budgeted", minAvailable=1))
    names = {"single": 1, "budgeted": 1, "pair": 2}
    deploy_on(
        api, NODES, *(app(name, replicas, opted_in(drain_seconds=4)) for name, replicas in names.items())
    )
    before = generations(api)
    own = {name_of(pod) for part in installed.PARTS for pod in installed.own_pods(api, part)}
    with under_load(api, *names) as loads:
        for node in NODES:
            drain(api, node)
            api.kubectl("uncordon", node)
    assert {name: load.report.failures for name, load in loads.items()} == {name: [] for name in names}
    assert generations(api) == before
    assert own.isdisjoint(name_of(pod) for part in installed.PARTS for pod in installed.own_pods(api, part))
    for name in names:
        wait_until_settled(api, name)


def test_a_hopeless_handover_lets_the_drain_go_on_and_says_why(api):
    patient, hasty = opted_in(drain_seconds=1), opted_in(drain_seconds=1, surge_timeout_seconds=8)
    apart = {"labelSelector": {"matchLabels": {"app": "apart"}}, "topologyKey": "kubernetes.io/os"}
    repel = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}}
    gated = {"readinessGates": [{"conditionType": "lab.test/gate"}]}
    api.apply(app("unready", 1, hasty, prefer="n2", pod_spec=gated))
    opened = [
        {"op": "add", "path": "/status/conditions/-", "value": {"type": "lab.test/gate", "status": "True"}}
    ]
    first = wait_for(
        lambda: next(pod for pod in [*workloads.pods(api, "unready"), {}] if pod["status"]["podIP"])
    )
    api.patch("Pod", name_of(first), opened, "status")
    workloads.wait_for_rollout(api, "unready")
    deploy_on(api, ["n2"], app("apart", 1, patient, pod_spec=repel))

    with workloads.fresh_namespace(api) as full:
        deploy_on(full, ["n2"], app("quota", 1, patient))
        quota = {"metadata": {"name": "full"}, "spec": {"hard": {"pods": 1}}}
        full.create({"apiVersion": "v1", "kind": "ResourceQuota"} | quota)
        wait_for(lambda: full.get("ResourceQuota", "full")["status"]["used"])
        drain(api, "n2", selector="app in (unready, apart, quota)", seconds=60)
        (why,) = messages(full, "quota", "EvictionLetGo")
        assert "exceeded quota" in why
        wait_until_settled(full, "quota")
    (why,) = messages(api, "apart", "EvictionLetGo")
    assert "anti-affinity" in why
    (why,) = messages(api, "unready", "EvictionLetGo")
    assert "not available within 8 s" in why
    assert not installed.marked_pods(api)


def test_with_the_operator_dead_the_drain_goes_on_at_the_deadline(api):
    deploy_on(api, ["n2"], app("web", 1, opted_in(drain_seconds=1, surge_timeout_seconds=4)))
    with installed.stopped(api, "operator"):
        drain(api, "n2", selector="app=web", seconds=60)
        api.kubectl("uncordon", "n2")
    assert messages(api, "web", "EvictionHeld")
    (why,) = messages(api, "web", "EvictionLetGo")
    assert "Check that the operator is running" in why
    wait_until_settled(api, "web")


def test_an_uncordon_in_mid_handover_keeps_the_old_pod(api):
    deploy_on(
        api,
        ["n2"],
        manifests.deployment(
            "web", replicas=1, annotations=opted_in(drain_seconds=1), args=["--start-delay=8"]
        ),
    )
    (pod,) = workloads.pods(api, "web")
    with pytest.raises(CommandError, match="Holding the eviction"):
        drain(api, "n2", selector="app=web", seconds=2)
    api.kubectl("uncordon", "n2")
    wait_until_settled(api, "web")
    assert [name_of(each) for each in workloads.pods(api, "web")] == [name_of(pod)]
    assert messages(api, "web", "HandoverUndone")
