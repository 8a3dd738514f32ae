"""What happens to a workload's pods on a silent node."""

import pytest

from steadypod.rules.reconcile import reconcile
from tests.rules import builders as b
from tests.rules.builders import NOW, SILENT, pod, released, table, workload, world

OTHER = pod("b", "n2")
MARKED, STARTED = "PodMarkedNotReady Patch a", "HandoverStarted Patch a"
LEFT, SKIPPED = "PodLeftInService", "FailoverSkipped"
PINNED = {"template": {"spec": {"nodeName": "n1"}}}


def failing(*pods, of=None, n1=SILENT, **more):
    return world(*pods, of=of or workload(2), n1=n1, **more)


CASES = {
    "half stays ready": (failing(pod(), OTHER), [MARKED, STARTED]),
    "less than half would": (failing(pod(), OTHER, of=workload(3)), [LEFT, STARTED]),
    "the other half is on a dead node": (failing(pod(), OTHER, n2=b.NOT_READY), [LEFT, STARTED]),
    "only replica": (failing(pod(), of=workload(1)), [LEFT, STARTED]),
    "only replica, once replaced": (
        failing(released(cause="silent-node"), OTHER, of=workload(1)),
        [MARKED, "HandoverFinished Evict a"],
    ),
    "maxSurge is no limit": (
        failing(pod(ready=False), pod("c", ready=False), of=workload(2, strategy=b.max_surge(1))),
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
    "fast-failover is off": (failing(pod(), OTHER, of=workload(2, fast_failover=False)), []),
    "pod opted out": (failing(pod(annotations=b.settings(enabled=False)), OTHER), []),
    "silent, but not yet tainted": (failing(pod(), OTHER, n1={"silent": True}), []),
    "tainted, but not witnessed": (failing(pod(), OTHER, n1={"replace_from": 0}), []),
}


@pytest.mark.parametrize(("snapshot", "expected"), **table(CASES))
def test_a_pod_on_a_silent_node(snapshot, expected):
    assert b.outline(snapshot) == expected


def test_replacements_wait_for_the_time_in_the_taint():
    plan = reconcile(failing(pod(), OTHER, n1=SILENT | {"replace_from": NOW + 2}), NOW)
    assert (b.summary(plan.decisions), plan.again_in) == ([MARKED], 2)


def test_only_the_ready_condition_changes():
    gate = {"type": "example.com/gate", "status": "True"}
    each = pod(status={"conditions": [gate, {"type": "Ready", "status": "True"}]})
    decision = b.decisions(failing(each, OTHER))[0]
    kept, ready = b.result_of(decision)["status"]["conditions"]
    assert decision.writes[0].subresource == "status"
    assert (kept, ready["status"], ready["reason"]) == (gate, "False", "NodeSilent")


def test_a_held_eviction_keeps_its_cause_and_deadline():
    held = b.marked(pod(ready=False), "held", age=80)
    decision = b.decisions(failing(held, OTHER))[0]
    assert b.stored(b.result_of(decision)) == b.stored(held) | {"stage": "released"}


@pytest.mark.parametrize(("stage", "age"), [("stamped", 30), ("held", 5), ("held", 90)])
def test_a_pod_is_moved_only_once_in_a_plan(stage, age):
    assert b.outline(failing(b.marked(pod(ready=False), stage, age=age), OTHER)) == [STARTED]
