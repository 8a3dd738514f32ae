"""What one replica knows of one node: its line to the kubelet, and the renewals of its lease.

A renewal is timed by when we see it, so no two machines' clocks are ever compared.
"""

import asyncio
import math
from collections.abc import Callable

from steadypod.kube.objects import Json, dig
from steadypod.model.nodes import Node
from steadypod.rules.failover.verdict import Loss, NodeState, allowed_gap
from steadypod_operator.failover.probe import Address, Answer, KubeletLine, Prober

Clock = Callable[[], float]

_OUT_OF_REACH_SECONDS = 15
"""A node that renews its lease this long after it last answered is behind a firewall."""
_ASK_PODS_AFTER_SECONDS = 0.15
_STEADY_SECONDS = 1.5
_SHORTEST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30


class Contact:
    def __init__(self, name: str, prober: Prober, clock: Clock) -> None:
        self.node = Node(name)
        self.has_answered = False
        self.is_out_of_reach = False
        self.unanswered_since: float | None = None
        self._prober = prober
        self._clock = clock
        self._line: KubeletLine | None = None
        self._in_doubt = False
        self._loss: Loss | None = None
        self._lost_at = -math.inf
        self._renewal, self._version = "", 0
        self._renewed_at, self._due_at = -math.inf, math.inf

    @property
    def is_connected(self) -> bool:
        return self._line is not None

    @property
    def is_probed(self) -> bool:
        return self.has_answered and not self.is_out_of_reach

    @property
    def is_overdue(self) -> bool:
        return self._clock() > self._due_at

    @property
    def state(self) -> NodeState:
        """As far as this replica can tell alone."""
        if self._renewed_at > self._lost_at and not self.is_overdue:
            return NodeState.ALIVE
        return NodeState.ANSWERS if self.is_connected else NodeState.UNSURE

    @property
    def loss(self) -> Loss | None:
        return self._loss if self.node.ready and self.is_probed and self.state is NodeState.UNSURE else None

    def is_doubted(self) -> bool:
        return self._line.is_late() if self._line else self._in_doubt

    def see_lease(self, lease: Json, event: str | None = None) -> None:
        renewal, version = dig(lease, "spec", "renewTime") or "", int(lease["metadata"]["resourceVersion"])
        # A watch that stalled replays what a fresh read has already overtaken. That is no sign of life.
        if event and version < self._version:
            return
        self._version = version
        if renewal == self._renewal:
            return
        if self._renewal:  # The first sight of a lease says nothing about its age.
            self._renewed_at = self._clock()
        self._renewal = renewal
        self._due_at = self._clock() + allowed_gap(dig(lease, "spec", "leaseDurationSeconds") or 40)
        self._loss = self._loss and Loss(self._loss.since, self._loss.tried_at)

    async def keep(self, address: Address, on_trouble: Callable[[], None]) -> None:
        """Hold a line to the kubelet, and try for another whenever there is none. Runs until cancelled."""
        self._line = self._loss = self.unanswered_since = None
        unsteady_since = self._clock()
        while True:
            began, urgent = self._clock(), self.is_probed and self.node.ready
            answer, pod_answers = await self._ask(address, urgent=urgent)
            self._in_doubt = False
            if answer is Answer.NONE:
                self._note_silence(began, is_loss=urgent and not pod_answers)
                on_trouble()
                await self._confirm_lease()
            elif answer is Answer.UNKNOWN:
                self._loss = None
            else:
                self.has_answered, self.is_out_of_reach = True, False
                self._loss = self.unanswered_since = None
            if isinstance(answer, KubeletLine):
                self._line = answer
                await answer.hold()
                self._line = None
                self._in_doubt = self._clock() > began + _STEADY_SECONDS
            if self._in_doubt or self.loss:
                unsteady_since = self._clock()
            if not self._in_doubt:
                pause = (self._clock() - unsteady_since) / 4
                await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS))

    async def _ask(self, address: Address, *, urgent: bool) -> tuple[KubeletLine | Answer, bool]:
        """The kubelet's answer and, if it gives none, whether one of the node's pods does."""
        if not urgent or self._loss:
            return await self._prober.knock(address, urgent=urgent), False

        async def ask_pods() -> bool:
            await asyncio.sleep(_ASK_PODS_AFTER_SECONDS)
            return await self._prober.a_pod_answers(self.node.name)

        pods = asyncio.create_task(ask_pods())
        try:
            answer = await self._prober.knock(address, urgent=True)
            return answer, answer is Answer.NONE and await pods
        finally:
            pods.cancel()

    def _note_silence(self, began: float, *, is_loss: bool) -> None:
        now = self._clock()
        if self.unanswered_since is None:
            self.unanswered_since = now
        self.is_out_of_reach |= self.unanswered_since + _OUT_OF_REACH_SECONDS < self._renewed_at < began
        if not is_loss:
            self._loss = None
        elif self._loss:
            self._loss = Loss(self._loss.since, began, self._loss.overdue_at)
        else:
            self._loss, self._lost_at = Loss(now, began), now

    async def _confirm_lease(self) -> None:
        """By a fresh read, in case the watch has stalled."""
        if not (self.loss and self.loss.overdue_at is None and self.is_overdue):
            return
        if lease := await self._prober.lease_of(self.node.name):
            self.see_lease(lease)
            if self._loss and self.is_overdue:
                self._loss = Loss(self._loss.since, self._loss.tried_at, self._clock())
