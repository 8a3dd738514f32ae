"""Gathers the evidence on which nodes are judged, and sends for a pass over each whose state changes.

It keeps a `Contact` with every node. While all is well a node costs only its lease renewals: the kernel
probes each contact's line. When a line breaks and fresh attempts go unanswered, the monitor puts the facts of
the whole cluster to `rules.failover.verdict` many times a second, and gives its testimony to the other
replicas, until no Ready node is lost. Every replica does all of this, whether or not it leads.
"""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Self

from prometheus_client import Gauge

from steadypod.chores import repeat
from steadypod.cluster.api import Api
from steadypod.kube.objects import Json, Key, name_of
from steadypod.model.nodes import Node
from steadypod.rules.failover.verdict import ClusterVerdict, Facts, NodeState, counts, judge
from steadypod_operator.failover.contact import Clock, Contact
from steadypod_operator.failover.probe import Prober, raise_open_files
from steadypod_operator.failover.witnesses import Replica, Witnesses
from steadypod_operator.queue import Lane

NODES = Gauge("steadypod_nodes", "Nodes, as this replica sees them.", ["state"])
WITNESSES = Gauge("steadypod_witnesses", "Replicas on other nodes that this one has heard lately.")

POLL_SECONDS = 0.03
_SECONDS_PER_NODE = 50e-6
"""A verdict reads every contact, so a larger cluster gets fewer a second."""
_SPOKESMEN = 10
"""Of a great many silent nodes, the first few are enough to tell the story."""


class NodeMonitor:
    def __init__(
        self, prober: Prober, witnesses: Witnesses, enqueue: Callable[[Key, Lane], None], clock: Clock
    ) -> None:
        self.nodes: dict[str, Node] = {}
        self._prober = prober
        self.witnesses = witnesses
        self._enqueue = enqueue
        self._clock = clock
        self._contacts: dict[str, Contact] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._troubled: set[str] = set()
        self._reported: dict[str, NodeState] = {}
        """The state in which each node was last sent for a pass, until that was ALIVE."""
        self._out_of_reach: set[str] = set()
        self._verdict = ClusterVerdict()
        self._braked_at = -math.inf
        contacts = self._contacts.values()
        totals: dict[str, Callable[[], int]] = {
            "watched": lambda: len(self.nodes),
            "probed": lambda: sum(each.is_probed for each in contacts),
            "connected": lambda: sum(each.is_connected for each in contacts),
            "overdue": lambda: sum(self._contacts[name].is_overdue for name in self.nodes),
            "silent": lambda: sum(each.is_gone for each in self._verdict.states.values()),
            "tainted": lambda: sum(node.tainted for node in self.nodes.values()),
            "fast-path-off": lambda: sum(each.is_out_of_reach for each in contacts),
        }
        for state, total in totals.items():
            NODES.labels(state).set_function(total)
        WITNESSES.set_function(
            lambda: sum(each.node != witnesses.replica.node for each in witnesses.present())
        )

    @classmethod
    def of(cls, api: Api, replica: Replica, enqueue: Callable[[Key, Lane], None]) -> Self:
        """With the real network and clock."""
        prober, witnesses = Prober(api, raise_open_files()), Witnesses(api, replica, time.monotonic)
        return cls(prober, witnesses, enqueue, time.monotonic)

    def state(self, name: str) -> NodeState:
        if (contact := self._contacts.get(name)) is None:
            return NodeState.UNSURE
        # A sign of life counts at once, without waiting for the next verdict.
        return self._verdict.states.get(name, NodeState.UNSURE) if contact.loss else contact.state

    def turn_in(self, name: str) -> float:
        return max(self._verdict.turns.get(name, -math.inf) - self._clock(), 0)

    def is_out_of_reach(self, name: str) -> bool:
        return name in self._contacts and self._contacts[name].is_out_of_reach

    def misses_a_replica(self) -> bool:
        """Whether another replica's node is lost, or has only just come back."""
        states = (self._reported.get(each.node) for each in self.witnesses.others.values())
        return any(state and (state.is_gone or state.is_back) for state in states)

    def see_node(self, obj: Json, event: str | None) -> None:
        name = name_of(obj)
        if event == "DELETED":
            self.forget(name)
            return
        node, before, contact = Node.of(obj), self.nodes.get(name), self._contact(name)
        self.nodes[name] = contact.node = node
        if before is None or (before.uid, before.kubelet) != (node.uid, node.kubelet):
            # Whoever tainted it had seen it answer, which a replica that started since cannot.
            contact.has_answered = node.tainted and before is None
            contact.is_out_of_reach = node.kubelet is None and node.ready
            self._connect(contact)
        elif node.ready and not before.ready and not contact.is_connected:
            self._connect(contact)
        if node.tainted:
            self._reported.setdefault(name, NodeState.UNSURE)
        if node != before and not (node.healthy and (before is None or before.healthy)):
            self._report(name)

    def see_lease(self, lease: Json, event: str | None = None) -> None:
        name = name_of(lease)
        if event != "DELETED":
            self._contact(name).see_lease(lease, event)
        elif name not in self.nodes:
            self.forget(name)

    def resync(self) -> None:
        for name, node in self.nodes.items():
            if not node.healthy or name in self._reported or self.is_out_of_reach(name):
                self._report(name)

    def forget(self, name: str) -> None:
        for known in (self.nodes, self._contacts, self._reported):
            known.pop(name, None)
        self._troubled.discard(name)
        self._out_of_reach.discard(name)
        if task := self._tasks.pop(name, None):
            task.cancel()

    def close(self) -> None:
        for name in list(self._contacts):
            self.forget(name)

    async def review(self) -> None:
        """To be repeated every POLL_SECONDS."""
        self._troubled = set(filter(self._is_troubled, self._troubled))
        self._verdict = judge(self._facts(), self._clock()) if self._troubled else ClusterVerdict()
        self.witnesses.testimony = self._verdict.testimony
        if self._verdict.braked:
            self._braked_at = self._clock()
        gone = [name for name, state in self._verdict.states.items() if state.is_gone]
        spokesmen = sorted(self._verdict.states)[:_SPOKESMEN] if self._verdict.braked else []
        for name in {*gone, *spokesmen, *self._reported}:
            if (state := self.state(name)) is not self._reported.get(name):
                self._reported[name] = state
                self._report(name)
            if state is NodeState.ALIVE or not (self.nodes[name].ready or self.nodes[name].tainted):
                del self._reported[name]
        if self._troubled:
            await asyncio.sleep(len(self.nodes) * _SECONDS_PER_NODE)

    def _is_troubled(self, name: str) -> bool:
        contact = self._contacts[name]
        return contact.unanswered_since is not None and contact.is_probed and contact.node.ready

    def _facts(self) -> Facts:
        now = time.time()
        counted = {
            name: each for name, each in self._contacts.items() if each.is_probed and counts(each.node, now)
        }
        home = self.witnesses.replica.node
        return Facts(
            zones={name: each.node.zone for name, each in counted.items()},
            unanswered={name for name, each in counted.items() if each.unanswered_since is not None},
            doubted={name for name, each in counted.items() if each.is_doubted()},
            losses={name: loss for name in self._troubled if (loss := self._contacts[name].loss)},
            home=self.nodes.get(home) or Node(home),
            witnesses=list(self.witnesses.others.values()),
            heard_at=self.witnesses.heard_at,
            asked_at=self.witnesses.asked_at,
            braked_at=self._braked_at,
        )

    def _contact(self, name: str) -> Contact:
        if name not in self._contacts:
            self._contacts[name] = Contact(name, self._prober, self._clock)
        return self._contacts[name]

    def _connect(self, contact: Contact) -> None:
        name, address = contact.node.name, contact.node.kubelet
        if task := self._tasks.pop(name, None):
            task.cancel()
        if address:
            keep = partial(contact.keep, address, partial(self._note_trouble, name))
            self._tasks[name] = asyncio.create_task(repeat("probe a node", keep, 1))

    def _note_trouble(self, name: str) -> None:
        self._troubled.add(name)
        if not self.is_out_of_reach(name):
            self._out_of_reach.discard(name)
        elif name not in self._out_of_reach:
            self._out_of_reach.add(name)
            self._enqueue(Key("Node", "", name), Lane.RESYNC)

    def _report(self, name: str) -> None:
        self._enqueue(Key("Node", "", name), Lane.FAILOVER if name in self._reported else Lane.CHANGE)
