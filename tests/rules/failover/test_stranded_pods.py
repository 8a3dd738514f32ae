"""What happens to a workload's pods on a silent node."""

from dataclasses import replace

import pytest

from steadypod.kube.pods import is_ready
from steadypod.model.workloads import NODE_FAILURE_TAINTS
from steadypod.rules.admission.tolerations import kubernetes_default
from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import NOW, SILENT, pod, released, table, workload, world

OTHER = pod("b", "n2")
MARKED, STARTED = "PodMarkedNotReady Patch a", "HandoverStarted Patch a"
LEFT, SKIPPED = "PodLeftInService", "FailoverSkipped"
ANSWERS = {"answers": True}
PINNED = {"template": {"spec": {"nodeName": "n1"}}}


def failing(*pods, of=None, n1=SILENT, **more):
    return world(*pods, of=of or workload(2), n1=n1, **more)


FRONT = {"tier": "front"}


def service(**labels):
    return b.thing("Service", "-".join(["s", *labels]), selector={"app": "web"} | labels)


CASES = {
    "half stays ready": (failing(pod(), OTHER), [MARKED, STARTED]),
    "less than half would": (failing(pod(), OTHER, of=workload(3)), [LEFT, STARTED]),
    "the other half is on a dead node": (failing(pod(), OTHER, n2=b.NOT_READY), [LEFT, STARTED]),
    "only replica": (failing(pod(), of=workload(1)), [LEFT, STARTED]),
    "only replica, once replaced": (
        failing(released(cause="silent-node"), OTHER, of=workload(1)),
        [MARKED],
    ),
    "maxSurge is no limit": (
        failing(b.marked_not_ready(), b.marked_not_ready("c"), of=workload(2, strategy=b.max_surge(1))),
        [STARTED, "HandoverStarted Patch c"],
    ),
    "all is done": (failing(released(pod(ready=False), cause="silent-node"), OTHER), []),
    "exclusive": (failing(pod(), OTHER, of=workload(2, strategy=b.RECREATE)), [MARKED, SKIPPED]),
    "DaemonSet": (
        failing(*(b.owned_by(each, "DaemonSet") for each in (pod(), OTHER)), of=workload(kind="DaemonSet")),
        [MARKED, SKIPPED],
    ),
    "pod was given a blanket toleration": (
        failing(pod(spec={"tolerations": [{"operator": "Exists"}]}), OTHER),
        [MARKED, SKIPPED],
    ),
    "its revision names the node": (
        failing(pod(), OTHER, revisions=[b.revision(**PINNED)]),
        [MARKED, SKIPPED],
    ),
    "never was ready": (failing(pod(ready=False), OTHER), []),
    "pinned": (
        failing(pod(spec={"nodeSelector": {"kubernetes.io/hostname": "n1"}}), OTHER),
        [MARKED, SKIPPED],
    ),
    "its Service selects it alone": (
        failing(pod(labels={"role": "primary"}), OTHER, neighbours=[service(), service(role="primary")]),
        [LEFT, STARTED],
    ),
    "its Service selects both": (failing(pod(), OTHER, neighbours=[service()]), [MARKED, STARTED]),
    "its Service keeps traffic on the node": (
        failing(pod(), OTHER, neighbours=[b.merged(service(), {"spec": {"internalTrafficPolicy": "Local"}})]),
        [LEFT, STARTED],
    ),
    "its Service has more pods of others on the node": (
        replace(
            failing(pod(labels=FRONT), OTHER, neighbours=[b.thing("Service", "s", selector=FRONT)]),
            fellow_pods=[pod("x", labels=FRONT), pod("y", "n2", labels=FRONT)],
        ),
        [LEFT, STARTED],
    ),
    "Kubernetes marked the node 10 s ago": (failing(b.marked_not_ready(reason=""), n1=b.FAILED), [STARTED]),
    "it did so just now": (failing(b.marked_not_ready(reason=""), n1=b.FAILED | {"failed_at": NOW - 9}), []),
    "fast-failover is off": (failing(pod(), OTHER, of=workload(2, fast_failover=False)), []),
    "pod opted out": (failing(pod(annotations=b.settings(enabled=False)), OTHER), []),
    "lost, but not yet tainted": (failing(pod(), OTHER, n1={"silent": True}), [MARKED]),
    "tainted, but not witnessed": (failing(pod(), OTHER, n1={"replace_from": 0}), []),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_a_pod_on_a_silent_node(snapshot, expected):
    assert b.outline(snapshot) == expected


def test_replacements_wait_for_the_time_in_the_taint():
    plan = reconcile(failing(b.marked_not_ready(), OTHER, n1=SILENT | {"replace_from": NOW + 2}), NOW)
    assert (plan.decisions, plan.again_in) == ([], 2)


def test_containers_ready_goes_down_and_up_too_for_the_aws_load_balancer():
    def statuses(each):
        return [condition["status"] for condition in each["status"]["conditions"]]

    serving = pod(
        status={"conditions": [{"type": kind, "status": "True"} for kind in ("Ready", "ContainersReady")]}
    )
    marked = b.result_of(b.decisions(failing(serving, OTHER))[0])
    assert statuses(marked) == ["False", "False"]
    assert b.outline(failing(marked, OTHER)) == [STARTED]
    assert statuses(b.result_of(*b.decisions(world(marked, n1=ANSWERS)))) == ["True", "True"]


@pytest.mark.parametrize(
    ("spec", "reason", "node", "addresses"),
    [
        ({}, "NodeSilent", SILENT, ["10.0.0.1"]),
        (
            {"hostNetwork": True, "containers": [{"ports": [{"containerPort": 80}]}]},
            "NodeSilent",
            SILENT,
            ["10.0.0.1/80"],
        ),
        ({}, "ContainersNotReady", SILENT, []),
        ({}, "NodeSilent", {}, []),
    ],
)
def test_the_agents_are_told_only_of_pods_that_we_took_out_of_service(spec, reason, node, addresses):
    each = b.merged(
        b.marked_not_ready(reason=reason, spec=spec), {"status": {"podIPs": [{"ip": "10.0.0.1"}]}}
    )
    assert reconcile(failing(each, OTHER, n1=node), NOW).withdrawn == [
        ("n1", address) for address in addresses
    ]


def test_only_the_ready_condition_changes():
    gate = {"type": "example.com/gate", "status": "True"}
    each = pod(status={"conditions": [gate, {"type": "Ready", "status": "True"}]})
    decision = b.decisions(failing(each, OTHER))[0]
    kept, ready = b.result_of(decision)["status"]["conditions"]
    assert decision.writes[0].subresource == "status"
    assert (kept, ready["status"], ready["reason"]) == (gate, "False", "NodeSilent")


def test_a_held_eviction_keeps_its_cause_and_deadline():
    held = b.marked(b.marked_not_ready(), "held", age=80)
    decision = b.decisions(failing(held, OTHER))[0]
    assert b.stored(b.result_of(decision)) == b.stored(held) | {"stage": "released"}


@pytest.mark.parametrize(("stage", "age"), [("stamped", 30), ("held", 5), ("held", 90)])
def test_a_pod_is_moved_only_once_in_a_plan(stage, age):
    assert b.outline(failing(b.marked(b.marked_not_ready(), stage, age=age), OTHER)) == [STARTED]


TAINTED = {"replace_from": 0}
BACK = {
    "it answers": (b.marked_not_ready(), ANSWERS, True),
    "it is merely Ready": (b.marked_not_ready(), {}, False),
    "the kubelet takes connections": (b.marked_not_ready(), TAINTED | {"answers": True}, True),
    "nothing is known": (b.marked_not_ready(), TAINTED, False),
    "another marked it": (b.marked_not_ready(reason="NodeNotReady"), ANSWERS, False),
    "its containers are not ready": (b.marked_not_ready(containers="False"), ANSWERS, False),
    "its gate is shut": (
        b.marked_not_ready(spec={"readinessGates": [{"conditionType": "lb"}]}),
        ANSWERS,
        False,
    ),
    "Kubernetes has marked the node since": (
        b.marked_not_ready(since=90),
        ANSWERS | {"ready_since": NOW - 1},
        False,
    ),
}


@pytest.mark.parametrize(("each", "node", "restored"), **table(BACK))
def test_readiness_is_restored_as_soon_as_the_node_is_back(each, node, restored):
    made = b.decisions(world(each, n1=node))
    assert [is_ready(b.result_of(decision)) for decision in made] == [True] * restored


def counting_down(seconds):
    tolerations = [kubernetes_default(taint) for taint in NODE_FAILURE_TAINTS]
    stock = b.marked_not_ready(reason="", spec={"tolerations": tolerations})
    shortened = b.result_of(*b.decisions(world(stock)))
    return released(shortened, cause="silent-node"), b.FAILED | {"failed_at": NOW - seconds}


def seconds_of(each):
    return {toleration.get("tolerationSeconds") for toleration in each["spec"]["tolerations"]}


def test_a_pod_with_no_replacement_gets_the_rest_of_its_five_minutes_and_then_its_30_s_again():
    each, node = counting_down(16)
    assert b.outline(world(each, n1=node), NOW - 1) == []
    suspended = b.result_of(*b.decisions(world(each, n1=node)))
    assert seconds_of(suspended) == {None}
    assert b.outline(world(suspended, n1=node), NOW + 14) == []
    resumed = b.result_of(*b.decisions(world(suspended, n1=node), NOW + 15))
    assert seconds_of(resumed) == {269}
    assert b.outline(world(resumed, n1=node), NOW + 16) == []
    for state in (suspended, resumed):
        assert seconds_of(b.result_of(*b.decisions(world(state)))) == {30}
    paused = replace(world(suspended, of=workload(enabled=False), n1=node), paused=True)
    assert seconds_of(b.result_of(b.decisions(paused)[-1])) == {300}


def test_one_that_has_been_replaced_or_whose_owner_chose_the_time_is_evicted_in_time():
    each, node = counting_down(24)
    assert b.outline(world(each, OTHER, n1=node)) == []
    assert b.outline(world(each, of=workload(failover_seconds=30), n1=node)) == []
