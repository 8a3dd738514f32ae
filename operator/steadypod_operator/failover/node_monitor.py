"""Gathers the evidence on which a node is judged silent. It writes nothing.

Each renewal of a node's lease sets an alarm for when the next one is due, by this process's own clock, so no
two clocks are ever compared. If the alarm rings, an inquiry probes the node's kubelet port and those of some
other nodes, reads the lease afresh in case the watch has stalled, and asks `rules.failover.verdict` what that
means. It repeats until a renewal cancels it. A port that is silent proves something only if it used to
answer, so each is also probed every two minutes while its node is well. The standby does all of this too, and
so has the evidence ready when it comes to lead.
"""

import asyncio
import random
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass

from prometheus_client import Gauge

from steadypod.chores import log_failure
from steadypod.cluster.api import Api, ApiError
from steadypod.kube.objects import Json, Key, dig, name_of
from steadypod.model.nodes import Node
from steadypod.rules.failover.verdict import (
    Evidence,
    NodeState,
    after_probing,
    allowed_gap,
    before_probing,
    judge,
)
from steadypod_operator.failover.probe import Answer, probe
from steadypod_operator.queue import Lane

NODES = Gauge("steadypod_nodes", "Nodes, as this replica sees them.", ["state"])

LEASE_NAMESPACE = "kube-node-lease"
_BASELINE_SECONDS = 120
_BASELINES_AT_ONCE = 64
_MISSES_TO_REPORT = 2
_PEERS = 10


@dataclass(slots=True)
class _Pulse:
    renewal: str = ""
    version: int = 0
    state: NodeState = NodeState.UNSURE
    alarm: asyncio.TimerHandle | None = None
    inquiry: asyncio.Task[None] | None = None
    answers: bool = False
    """Whether the kubelet port answers while the node is well."""
    next_baseline: float = 0
    missed: bool = False
    """A baseline probe went unanswered. That counts only once a renewal shows that the node was well."""
    misses: int = 0


class NodeMonitor:
    def __init__(self, api: Api, enqueue: Callable[[Key, Lane], None]) -> None:
        self.nodes: dict[str, Node] = {}
        self.silent: set[str] = set()
        self.answering: set[str] = set()
        """Those that were silent, and take connections again."""
        self._api = api
        self._enqueue = enqueue
        self._pulses: dict[str, _Pulse] = {}
        self._overdue: set[str] = set()
        self._baselines = asyncio.Semaphore(_BASELINES_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()
        counts: dict[str, Callable[[], int]] = {
            "watched": lambda: len(self.nodes),
            "probed": lambda: sum(pulse.answers for pulse in self._pulses.values()),
            "overdue": lambda: len(self._overdue),
            "silent": lambda: len(self.silent),
            "tainted": lambda: sum(node.tainted for node in self.nodes.values()),
            "fast-path-off": lambda: sum(map(self.is_out_of_reach, self.nodes)),
        }
        for state, count in counts.items():
            NODES.labels(state).set_function(count)

    def state(self, name: str) -> NodeState:
        return self._pulses[name].state if name in self._pulses else NodeState.UNSURE

    def is_out_of_reach(self, name: str) -> bool:
        return name in self._pulses and self._pulses[name].misses >= _MISSES_TO_REPORT

    def see_node(self, obj: Json, event: str | None) -> None:
        name = name_of(obj)
        if event == "DELETED":
            self.forget(name)
            return
        node, before = Node.of(obj), self.nodes.get(name)
        self.nodes[name] = node
        pulse = self._pulses.setdefault(name, _Pulse())
        if before and (before.uid, before.kubelet) != (node.uid, node.kubelet):
            pulse.answers, pulse.next_baseline = False, 0
        # Whoever tainted it had seen it answer, which a replica that started since cannot.
        pulse.answers |= node.tainted and before is None
        self._keep_baseline(name, pulse)
        if pulse.renewal and not pulse.alarm:
            self._suspect(name, pulse)
        if node != before and not (node.healthy and (before is None or before.healthy)):
            self._report(name)

    def see_lease(self, lease: Json, event: str | None = None) -> None:
        name, renewal = name_of(lease), dig(lease, "spec", "renewTime") or ""
        if event == "DELETED":
            if name not in self.nodes:
                self.forget(name)
            return
        pulse = self._pulses.setdefault(name, _Pulse())
        version = int(lease["metadata"]["resourceVersion"])
        # A watch that stalled replays what a fresh read has already overtaken. That is no sign of life.
        if event and version < pulse.version:
            return
        pulse.version = version
        if renewal == pulse.renewal:
            return
        # The first sight of a lease says nothing about its age: its time is from another clock.
        renewed, pulse.renewal = bool(pulse.renewal), renewal
        self._stand_down(name, pulse)
        gap = allowed_gap(dig(lease, "spec", "leaseDurationSeconds") or 40)
        pulse.alarm = asyncio.get_running_loop().call_later(gap, self._suspect, name, pulse)
        if renewed:
            self._find(name, pulse, NodeState.ALIVE)
            self._count_miss(name, pulse)
            self._keep_baseline(name, pulse)

    def resync(self) -> None:
        for name, node in self.nodes.items():
            if not node.healthy or name in self.silent or self.is_out_of_reach(name):
                self._report(name)

    def forget(self, name: str) -> None:
        self.nodes.pop(name, None)
        self.silent.discard(name)
        self.answering.discard(name)
        if pulse := self._pulses.pop(name, None):
            self._stand_down(name, pulse)

    def close(self) -> None:
        for name in list(self._pulses):
            self.forget(name)

    def _keep_baseline(self, name: str, pulse: _Pulse) -> None:
        async def baseline() -> None:
            async with self._baselines:
                answered = _is_answer(await self._probe(name))
            if answered:
                pulse.answers, pulse.misses = True, 0
            pulse.missed = not answered

        if name in self.nodes and time.monotonic() >= pulse.next_baseline:
            pulse.next_baseline = time.monotonic() + _BASELINE_SECONDS * random.uniform(0.75, 1.25)
            self._spawn(baseline())

    def _count_miss(self, name: str, pulse: _Pulse) -> None:
        if pulse.missed:
            pulse.answers, pulse.missed, pulse.misses = False, False, pulse.misses + 1
            if pulse.misses <= _MISSES_TO_REPORT:
                pulse.next_baseline = 0
            if self.is_out_of_reach(name):
                self._enqueue(Key("Node", "", name), Lane.RESYNC)

    def _suspect(self, name: str, pulse: _Pulse) -> None:
        if name not in self.nodes:
            pulse.alarm = None  # In a large cluster, the node may be listed long after its lease.
        elif not pulse.inquiry:
            self._overdue.add(name)
            pulse.state = NodeState.UNSURE
            pulse.inquiry = self._spawn(self._inquire(name, pulse))

    def _stand_down(self, name: str, pulse: _Pulse) -> None:
        self._overdue.discard(name)
        for pending in (pulse.alarm, pulse.inquiry):
            if pending:
                pending.cancel()
        pulse.alarm = pulse.inquiry = None

    async def _inquire(self, name: str, pulse: _Pulse) -> None:
        """Runs until a renewal cancels it."""
        began = time.monotonic()
        while True:
            state = await self._examine(name, pulse, time.monotonic() - began)
            if name in self._overdue:
                self._find(name, pulse, state)
            await self._pause(name, min(1 + (time.monotonic() - began) / 8, 60))

    async def _pause(self, name: str, seconds: float) -> None:
        """Cut short when a node whose pods we have marked not ready takes a connection."""
        end = time.monotonic() + seconds
        while name in self.silent and self.nodes[name].ready and time.monotonic() < end:
            if await self._probe(name) is Answer.ACCEPTED:
                return
            await asyncio.sleep(0.1)
        await asyncio.sleep(end - time.monotonic())

    async def _examine(self, name: str, pulse: _Pulse, overdue_for: float) -> NodeState:
        if state := before_probing(len(self._overdue), len(self.nodes)):
            if overdue_for > _BASELINE_SECONDS:
                await self._lease_is_unchanged(name, pulse)
            return state
        answer = await self._probe(name) if pulse.answers else None
        answers, accepts = answer is not Answer.NONE, answer is Answer.ACCEPTED
        if state := after_probing(pulse.state, answers=answers, accepts=accepts, overdue_seconds=overdue_for):
            return state
        others = (
            [] if answers else [peer for peer, each in self._pulses.items() if each.answers and peer != name]
        )
        peers = await asyncio.gather(*map(self._probe, random.sample(others, min(_PEERS, len(others)))))
        return judge(
            Evidence(
                used_to_answer=pulse.answers,
                answers=answers,
                lease_unchanged=await self._lease_is_unchanged(name, pulse),
                peers_asked=len(peers),
                peers_unanswered=sum(not _is_answer(each) for each in peers),
                overdue_nodes=len(self._overdue),
                all_nodes=len(self.nodes),
            )
        )

    async def _lease_is_unchanged(self, name: str, pulse: _Pulse) -> bool:
        try:
            lease = await self._api.get(Key("Lease", LEASE_NAMESPACE, name))
        except ApiError:
            return False
        if lease is None:
            self.forget(name)  # The node went while no watch was open.
            return False
        before = pulse.renewal
        self.see_lease(lease)
        return pulse.renewal == before

    async def _probe(self, name: str) -> Answer | None:
        """None if it could not be tried."""
        node = self.nodes.get(name)
        try:
            return await probe(node.kubelet) if node and node.kubelet else None
        except OSError:
            return None

    def _find(self, name: str, pulse: _Pulse, state: NodeState) -> None:
        before, pulse.state = pulse.state, state
        (self.silent.add if state is NodeState.SILENT else self.silent.discard)(name)
        (self.answering.add if state is NodeState.ANSWERS else self.answering.discard)(name)
        is_tainted = name in self.nodes and self.nodes[name].tainted
        # Of a great many overdue nodes, the first few are enough to tell the story.
        is_news = state is NodeState.SILENT or (state is NodeState.WIDESPREAD and self._is_spokesman(name))
        if state is not before and (is_news or is_tainted):
            self._report(name)

    def _is_spokesman(self, name: str) -> bool:
        return len(self._overdue) <= _PEERS or name == next(iter(self._overdue))

    def _report(self, name: str) -> None:
        self._enqueue(
            Key("Node", "", name), Lane.FAILOVER if name in self.silent | self.answering else Lane.CHANGE
        )

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log_failure("The node monitor failed.", error)


def _is_answer(answer: Answer | None) -> bool:
    return answer in (Answer.ACCEPTED, Answer.REFUSED)
