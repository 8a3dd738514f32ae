"""The monitor's timing, on a clock that skips every wait and with a prober that follows a script."""

import asyncio
import math
import random
import selectors
import time
from collections import defaultdict

import pytest

from steadypod.chores import repeat
from steadypod.kube.objects import format_time
from steadypod.rules.failover.verdict import NodeState
from steadypod_operator.failover import node_monitor
from steadypod_operator.failover.node_monitor import NodeMonitor
from steadypod_operator.failover.probe import Answer, KubeletLine
from steadypod_operator.failover.witnesses import Replica, Witnesses

CUT = 25


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.now = 0.0
        selector = selectors.SelectSelector()
        selector.select = self.skip
        super().__init__(selector)

    def skip(self, seconds):
        self.now += seconds
        return []

    def time(self):
        return self.now


def now():
    return asyncio.get_running_loop().time()


class ScriptedLine(KubeletLine):
    def __init__(self, start, chance):
        self.last_ack = start - chance.random() if start > now() else math.inf

    async def hold(self):
        await asyncio.sleep(min(self.last_ack + 2 - now(), 1000))

    def is_late(self):
        return now() > self.last_ack + 1.3


class Script:
    """Some nodes are down from CUT, each for its own time. Those in `firewalled` renew their leases."""

    def __init__(self, size, down, *, firewalled=False, pods_answer=False, zones="", seed=0):
        self.names = [f"n{number}" for number in range(size)]
        self.down, self.firewalled, self.pods_answer, self.zones = down, firewalled, pods_answer, zones
        self.chance = random.Random(seed)
        self.leases = {}
        self.reports = defaultdict(list)
        with asyncio.Runner(loop_factory=SkippingLoop) as runner:
            runner.run(self.play())

    def is_down(self, name):
        return CUT <= now() < CUT + self.down.get(name, 0)

    async def knock(self, address, *, urgent):
        name = address[0]
        await asyncio.sleep(0.6 if self.is_down(name) else 0.025)
        return (
            Answer.NONE if self.is_down(name) else ScriptedLine(CUT if name in self.down else 0, self.chance)
        )

    async def a_pod_answers(self, node):
        return self.pods_answer

    async def lease_of(self, node):
        return self.leases[node]

    async def kubelet(self, monitor, name, number):
        labels = {"topology.kubernetes.io/zone": self.zones[number % len(self.zones)]} if self.zones else {}
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": format_time(time.time())}
        status = {"conditions": [ready], "addresses": [{"type": "InternalIP", "address": name}]}
        monitor.see_node({"metadata": {"name": name, "labels": labels}, "status": status}, None)
        await asyncio.sleep(self.chance.uniform(0, 10))
        for version in range(100):
            if self.firewalled or not self.is_down(name):
                metadata = {"name": name, "resourceVersion": str(version)}
                self.leases[name] = {"metadata": metadata, "spec": {"renewTime": str(version)}}
                monitor.see_lease(self.leases[name], "MODIFIED")
            await asyncio.sleep(self.chance.uniform(10, 10.4))

    async def play(self):
        def enqueue(key, _):
            self.reports[key.name].append((now() - CUT, monitor.state(key.name)))

        async def second_witness():
            """It is on the last node, and agrees with whatever the first has lost."""
            lost = {"steadypod.dev/lost": " ".join(witnesses.testimony)}
            lease = {
                "metadata": {"name": "other", "annotations": lost},
                "spec": {"holderIdentity": self.names[-1]},
            }
            witnesses.hear(lease, "MODIFIED")

        clock = asyncio.get_running_loop().time  # The monitor's gauges read it after the loop has gone.
        witnesses = Witnesses(None, Replica("home", node="n0"), clock)
        monitor = NodeMonitor(self, witnesses, enqueue, clock)
        work = [self.kubelet(monitor, name, number) for number, name in enumerate(self.names)]
        work += [
            repeat("review", monitor.review, node_monitor.POLL_SECONDS),
            repeat("speak", second_witness, 0.1),
        ]
        await asyncio.wait(map(asyncio.create_task, work), timeout=CUT + 45)

    def first(self, name, state):
        return next(at for at, each in self.reports[name] if each is state)

    def acted_on(self):
        return {name for name, reports in self.reports.items() if any(state.is_gone for _, state in reports)}


@pytest.mark.parametrize("seed", range(5))
def test_a_node_is_lost_and_then_silent_and_then_back(seed):
    script = Script(3, {"n1": 20}, seed=seed)
    assert 1.6 <= next(at for at, state in script.reports["n1"] if state.is_gone) <= 2.9
    assert script.first("n1", NodeState.SILENT) <= 11.5
    assert 20 <= next(at for at, state in script.reports["n1"] if state.is_back) <= 21
    assert script.reports["n1"][-1][1] is NodeState.ALIVE


@pytest.mark.parametrize(("size", "seed"), [(size, seed) for size in (6, 30, 99) for seed in range(3)])
def test_wide_silence_gets_no_action_as_it_begins_or_as_it_ends(size, seed):
    chance = random.Random(seed)
    down = {f"n{number}": 15 + chance.uniform(0, 2) for number in range(1, size // 5 + 2)}
    assert Script(size, down, zones="abc", seed=seed).acted_on() == set()
    del down["n1"]
    assert Script(size, down, zones="abc", seed=seed).acted_on() == set(down)


def test_a_zone_is_lost_as_quickly_as_a_node():
    zone = [f"n{number}" for number in range(1, 30, 3)]
    script = Script(30, dict.fromkeys(zone, 20), zones="abc")
    assert max(next(at for at, state in script.reports[name] if state.is_gone) for name in zone) <= 2.9


@pytest.mark.parametrize("seed", range(5))
def test_a_firewall_before_every_kubelet_gets_no_action(seed):
    down = {f"n{number}": 100 for number in range(6)}
    assert Script(6, down, firewalled=True, seed=seed).acted_on() == set()


@pytest.mark.parametrize("seed", range(5))
def test_a_firewall_before_one_kubelet_does_not_flap(seed):
    script = Script(3, {"n1": 100}, firewalled=True, seed=seed)
    assert [state for _, state in script.reports["n1"] if state.is_gone] == [NodeState.LOST]
    assert script.first("n1", NodeState.ALIVE) < 13.5
    assert Script(3, {"n1": 100}, firewalled=True, pods_answer=True, seed=seed).acted_on() == set()
