"""Evictions that come from autoscalers, a descheduler and spot nodes, and pods that are hard to hand over."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lab import installed, manifests, workloads
from lab.cluster import NODES
from lab.manifests import OPT_IN, opted_in
from lab.processes import STEADYPOD
from lab.scenarios import evictors, node_loss
from lab.scenarios.drains import SLOW_START, deploy_on, drain, labelled, only_on
from lab.shell import run
from lab.survey import surveying, urls_of
from lab.wait import wait_for
from lab.workloads import CUSTOM_KINDS, name_of

pytestmark = pytest.mark.disruptive

BRIEF = opted_in(drain_seconds=4)


def lone(name, annotations=BRIEF, **options):
    return manifests.deployment(
        name, annotations=annotations, **{"replicas": 1, "args": [SLOW_START]} | options
    )


def messages(api, reason):
    return [event["message"] for event in api.list("Event", fields=f"reason={reason}")]


@pytest.mark.slow
def test_a_spot_node_of_each_provider_is_drained_without_loss(api):
    labels = [
        {"eks.amazonaws.com/capacityType": "SPOT"},
        {"cloud.google.com/gke-spot": "true"},
        {"kubernetes.azure.com/scalesetpriority": "spot"},
        {"karpenter.sh/capacity-type": "spot"},
    ]
    names = [f"web-{number}" for number in range(len(labels))]
    long_stop = {"terminationGracePeriodSeconds": 300}
    api.apply(manifests.budget("budgeted", minAvailable=1))
    others = lone("stock", {}), lone("budgeted"), lone("long-stop", pod_spec=long_stop)
    deploy_on(api, ["n2"], *(lone(name, OPT_IN) for name in names), *others)
    with surveying(api, urls_of(api, *names, "budgeted", "stock"), rate=30) as survey:
        for name, label in zip(names, labels, strict=True):
            with labelled(api, "n2", label):
                api.kubectl("cordon", "n2")
                (pod,) = workloads.pods(api, name)
                if name == names[0]:
                    drain(api, "n2", selector=f"app in ({name},stock,budgeted,long-stop)")
                else:  # As a drain does, without its wait for the pod to stop.
                    wait_for(lambda pod=pod: evictors.evict(api, pod), interval=5)
        wait_for(lambda: not evictors.pods_on(api, "n2"))
    assert set(survey.lost) == {"stock"}, str(survey)
    (why,) = messages(api, "EvictionNotHeld")
    assert "long-stop" in why
    assert "needs all of the provider's notice" in why


@pytest.mark.parametrize(
    "evictor", [evictors.karpenter, pytest.param(evictors.cluster_autoscaler, marks=pytest.mark.slow)]
)
def test_an_autoscaler_empties_a_node_without_loss(api, evictor):
    api.apply(manifests.budget("budgeted", minAvailable=1))
    deploy_on(api, ["n2"], lone("web"), lone("budgeted"), lone("stock", {}))
    assert not evictor(api, "n2"), "a budget with no room keeps it from choosing the node"
    api.apply(manifests.budget("budgeted", maxUnavailable=1))
    wait_for(lambda: api.get("PodDisruptionBudget", "budgeted")["status"]["disruptionsAllowed"])
    with surveying(api, urls_of(api, "web", "budgeted", "stock"), rate=50) as survey:
        assert evictor(api, "n2")
    assert set(survey.lost) == {"stock"}, str(survey)


@pytest.mark.slow
def test_a_descheduler_with_a_limit_of_one_pod_a_node_moves_one_in_each_pass(api):
    names = ["a", "b", "c"]
    deploy_on(api, ["n2"], *(lone(name, prefer="n3") for name in names))
    with surveying(api, urls_of(api, *names), rate=50) as survey:
        for left in (2, 1):
            began = time.monotonic()
            evictors.descheduler_pass(api, "n2", evictors.pods_on(api, "n2"))
            time.sleep(max(began + 13 - time.monotonic(), 0))  # Its passes are minutes apart.
            workloads.wait_until_at_rest(api)
            assert len(evictors.pods_on(api, "n2")) == left
    assert survey.lost == {}, str(survey)
    assert messages(api, "EvictionDeferred")


BUDGETS = {
    "none": (1, None),
    "min-1": (1, {"minAvailable": 1}),
    "max-1": (3, {"maxUnavailable": 1}),
    "min-share": (2, {"minAvailable": "60%"}),
    "max-share": (2, {"maxUnavailable": "25%"}),
}


@pytest.mark.slow
def test_pods_of_rollouts_and_deployment_configs_are_handed_over_under_each_budget(cluster, api):
    workloads.define_custom_kinds(api)
    node = node_loss.node_without_leader(api)
    cases = {f"{kind.lower()}-{form}": (kind, *row) for kind in CUSTOM_KINDS for form, row in BUDGETS.items()}

    def all_serve_off(node):
        return all(
            sum(node_loss.node_of(pod) != node for pod in workloads.ready_pods(api, name)) == replicas
            for name, (_, replicas, _) in cases.items()
        )

    with only_on(api, node):
        for name, (kind, replicas, budget) in cases.items():
            workloads.create_as(api, kind, lone(name, replicas=replicas, args=[]))
            api.apply(manifests.service(name), *([manifests.budget(name, **budget)] if budget else []))
        wait_for(lambda: all_serve_off("none"))
    first = set(map(name_of, api.list("Pod")))

    with cluster.isolated(node):
        wait_for(lambda: all_serve_off(node), 40, interval=0.5)  # Kubernetes would take six minutes.
    wait_for(lambda: set(map(name_of, api.list("Pod"))) == first, 90, interval=0.5)
    wait_for(lambda: all_serve_off("none") and not installed.marked_pods(api))

    with surveying(api, urls_of(api, *cases), rate=15) as survey:
        drain(api, node, selector="app")
    assert survey.lost == {}, str(survey)
    assert all_serve_off(node)
    assert messages(api, "EvictionLetGo") == []


@pytest.mark.slow
def test_status_says_how_to_even_a_spread_that_a_handover_left_uneven(api):
    web = lone("web", replicas=3, spread=True, args=[])
    web["spec"]["template"]["spec"]["topologySpreadConstraints"][0]["whenUnsatisfiable"] = "DoNotSchedule"
    api.apply(manifests.budget("web", minAvailable=3))
    workloads.deploy(api, web)

    def notes():
        output = run(STEADYPOD, "status", "deploy/web", "-n", api.namespace, "-ojson", env=api.environment())
        return json.loads(output)["workloads"][0]["notes"]

    assert notes() == []
    drain(api, "n2", selector="app=web")
    api.kubectl("uncordon", "n2")
    (note,) = wait_for(notes)
    assert "0 in n2" in note
    api.kubectl(*note.partition("run: kubectl ")[2].split())
    workloads.wait_until_at_rest(api)
    assert sorted(map(node_loss.node_of, workloads.pods(api, "web"))) == sorted(NODES)
    assert notes() == []


@pytest.mark.slow
def test_a_start_of_150_s_is_waited_for_even_when_the_autoscaler_gives_up(api):
    def start_takes(seconds):
        data = {"DELAY": str(seconds)}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "start"}, "data": data}

    app = manifests.container("app", "--start-delay=$(DELAY)") | {
        "envFrom": [{"configMapRef": {"name": "start"}}]
    }
    api.apply(start_takes(0))
    for name, node in {"drained": "n2", "scaled-in": "n3"}.items():
        deploy_on(api, [node], lone(name, OPT_IN, pod_spec={"containers": [app]}))
    api.apply(start_takes(150))
    with ExitStack() as stack:
        survey = stack.enter_context(surveying(api, urls_of(api, "drained", "scaled-in"), rate=30))
        api.kubectl("cordon", "n2")
        first_try = stack.enter_context(ThreadPoolExecutor()).submit(evictors.cluster_autoscaler, api, "n3")
        wait_for(lambda: api.get("Node", "n3")["spec"].get("taints"), interval=0.02)
        drain(api, "n2", selector="app=drained", seconds=200)
        assert not first_try.result()
        workloads.wait_until_at_rest(api)
        assert evictors.pods_on(api, "n3") == []
    assert survey.lost == {}, str(survey)
