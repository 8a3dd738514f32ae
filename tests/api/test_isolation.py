"""Trouble in one place, or of one tenant's making, does not hold up the rest."""

import asyncio
import json
import socket
import subprocess
import time

from lab import installed, manifests, processes, workloads
from lab.control_plane import LOOPBACK, write_certificates
from lab.wait import wait_for
from lab.workloads import fresh_namespace, name_of
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import Installation
from steadypod.kube.objects import Key
from steadypod.model.decisions import Decision, Patch, Subject
from steadypod.model.reasons import Reason
from steadypod.rules.failover.verdict import NodeState
from steadypod.settings.config import Config
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.witnesses import Replica
from steadypod_operator.reconciler import Reconciler


def labelling(obj):
    patch = Patch(obj, {"metadata": {"labels": {"seen": "yes"}}})
    return Decision("test", Reason.DRY_RUN, "Labelling.", Subject.of(obj), (patch,))


def held(api, deployment):
    pod = api.create(manifests.pod())
    times = {"since": time.time(), "deadline": time.time() + 90}
    record = {
        "pod": pod["metadata"]["uid"],
        "deployment": deployment,
        "hash": "",
        "cause": "eviction",
        "stage": "held",
    }
    marks = {
        "labels": {installed.HANDOVER: "held"},
        "annotations": {installed.HANDOVER: json.dumps(record | times)},
    }
    return api.patch("Pod", name_of(pod), {"metadata": marks})


async def test_a_write_does_not_wait_for_a_slow_event(api, client, tmp_path):
    pod = api.create(manifests.pod())
    write_certificates(tmp_path, LOOPBACK)
    with socket.create_server((LOOPBACK, 0)) as mute:
        url = f"https://{LOOPBACK}:{mute.getsockname()[1]}"
        with processes.registered(api, "slow", url, tmp_path / "ca.crt", resource="events"):
            await asyncio.sleep(1)
            assert await Executor(client, "test").run([labelling(pod)]) is WriteOutcome.DONE
            assert not workloads.events(api, "Pod", name_of(pod))
            assert await asyncio.to_thread(wait_for, lambda: workloads.events(api, "Pod", name_of(pod)))


async def test_a_namespace_over_its_rate_is_put_off_and_others_are_not(api, client, monkeypatch):
    monkeypatch.setattr("steadypod.cluster.executor.WRITES_A_SECOND", 0.001)
    executor = Executor(client, "test")
    assert await executor.run([labelling(api.create(manifests.pod()))]) is WriteOutcome.DONE
    assert await executor.run([labelling(api.create(manifests.pod()))]) is WriteOutcome.REFUSED
    with fresh_namespace(api) as other:
        assert await executor.run([labelling(other.create(manifests.pod()))]) is WriteOutcome.DONE


async def test_an_owner_that_cannot_be_read_does_not_stop_a_failover(api, home, client, node):
    api.patch("Node", name_of(node), {"spec": {"taints": None}})  # A new node is tainted as not ready.
    unreadable = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "a%b", "uid": "1"}}
    api.create(manifests.pod(annotations=manifests.OPT_IN, nodeName=name_of(node)))
    orphan = manifests.pod(owner=unreadable, nodeName=name_of(node))
    orphan["metadata"]["finalizers"] = ["lab.test/keep"]
    orphan = api.create(orphan)
    installation = Installation(client, home.namespace)
    monitor = NodeMonitor.of(client, Replica(home.namespace), lambda *_: None)
    await installation.refresh()
    monitor.state = lambda _: NodeState.SILENT
    reconcile = Reconciler(client, installation, Executor(client, "test"), monitor, lambda *_: None)
    while (again_in := await reconcile(Key("Node", "", name_of(node)))) == 0:
        pass  # The node lifecycle controller wrote first.
    assert again_in, "the unreadable owner is tried again"
    assert name_of(node) in installed.tainted_nodes(api)
    api.patch("Pod", name_of(orphan), {"metadata": {"finalizers": None}})


def test_settling_clears_real_marks_and_leaves_lookalikes(api, home):
    real, forged = held(api, "gone"), held(api, "a/b")
    subprocess.run(
        [processes.STEADYPOD, "settle", "--namespace", home.namespace], env=api.environment(), check=True
    )
    assert "labels" not in api.get("Pod", name_of(real))["metadata"]
    assert api.get("Pod", name_of(forged)) == forged
    assert Config.of(home.get("ConfigMap", "steadypod"), time.time()).paused
