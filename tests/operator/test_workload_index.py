"""Which changes of a workload are urgent."""

from types import SimpleNamespace

import pytest

from steadypod.kube.objects import uid_of
from steadypod.model.stops import Stop
from steadypod.settings.config import Config
from steadypod_operator.queue import Lane
from steadypod_operator.workload_index import WorkloadIndex
from tests.rules.builders import merged, pod, released, without_record, workload


def lane_of(before, after, *marked_pods):
    lanes = []
    index = WorkloadIndex(SimpleNamespace(config=Config()), lambda _, lane: lanes.append(lane))
    index.see_namespace({"metadata": {"name": "shop"}}, None)
    index.see_workload(before, None)
    for each in marked_pods:
        index.see_marked_pod(each | {"kind": "Pod"}, None)
    index.see_workload(after, "MODIFIED")
    return lanes[-1]


WEB = workload()
PROGRESSED = WEB | {"status": {"readyReplicas": 0}}
EDITED = WEB | {"metadata": WEB["metadata"] | {"generation": 99}}
STOP = Stop(pod=uid_of(pod()), since=0, deadline=10)
DELAYED = merged(without_record(released()), {"metadata": STOP.metadata()})
RECREATE = WEB | {"spec": WEB["spec"] | {"strategy": {"type": "Recreate"}}}


@pytest.mark.parametrize(
    ("facts", "lane"),
    [
        pytest.param((WEB, PROGRESSED), Lane.PROGRESS, id="its status"),
        pytest.param((WEB, EDITED), Lane.CHANGE, id="its spec"),
        pytest.param((WEB, PROGRESSED, released(pod())), Lane.CHANGE, id="its status in a handover"),
        pytest.param((WEB, PROGRESSED, DELAYED), Lane.PROGRESS, id="its status in a guarded stop"),
        pytest.param((RECREATE, RECREATE), Lane.CHANGE, id="its status under Recreate"),
    ],
)
def test_only_routine_progress_waits(facts, lane):
    assert lane_of(*facts) is lane
