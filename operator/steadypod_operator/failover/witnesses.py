"""How the operator's replicas hear each other: each renews a Lease of its own, which lists its lost nodes."""

import asyncio
import math
import time
from dataclasses import dataclass

from steadypod import marks
from steadypod.cluster.api import Api
from steadypod.cluster.installation import NAME, NAME_LABEL
from steadypod.kube.objects import Json, Key, annotations_of, dig, format_micro_time, name_of
from steadypod.rules.failover.verdict import PRESENT_SECONDS, Witness
from steadypod_operator.failover.contact import Clock

POLL_SECONDS = 0.03
_CALM_SECONDS = PRESENT_SECONDS / 2
_TROUBLED_SECONDS = 0.25
_REQUEST_SECONDS = 2
_WATCH_SECONDS = 25


@dataclass(frozen=True)
class Replica:
    """Outside a cluster there is no pod, and so no second witness but a node's lease."""

    namespace: str
    pod: str = ""
    pod_uid: str = ""
    node: str = ""


class Witnesses:
    def __init__(self, api: Api, replica: Replica, clock: Clock) -> None:
        self.replica = replica
        self.others: dict[str, Witness] = {}
        self.heard_at = -math.inf
        """When this replica last heard itself."""
        self.asked_at: dict[str, float] = {}
        """When it first heard itself name each node that it has lost."""
        self.testimony: frozenset[str] = frozenset()
        self._api = api
        self._clock = clock
        self._said, self._said_at = self.testimony, -math.inf

    def present(self) -> list[Witness]:
        return [each for each in self.others.values() if self._clock() < each.heard_at + PRESENT_SECONDS]

    async def listen(self) -> None:
        await self._api.follow(Key("Lease", self.replica.namespace, ""), self.hear, seconds=_WATCH_SECONDS)

    def hear(self, lease: Json, event: str | None) -> None:
        name, lost = name_of(lease), annotations_of(lease).get(marks.LOST)
        if event == "DELETED":
            self.others.pop(name, None)
        elif lost is None or event is None:  # A Lease that was only listed may be of any age.
            pass
        elif name == self.replica.pod:
            self.heard_at = self._clock()
            self.asked_at = {node: self.asked_at.get(node, self.heard_at) for node in lost.split()}
        else:
            if name not in self.others:
                self._said_at = -math.inf  # Greet it.
            node = dig(lease, "spec", "holderIdentity") or ""
            self.others[name] = Witness(node, self._clock(), frozenset(lost.split()))

    async def speak(self) -> None:
        """If it is time to. To be repeated every POLL_SECONDS."""
        in_trouble = self.testimony or any(each.lost for each in self.present())
        is_due = self._clock() > self._said_at + (_TROUBLED_SECONDS if in_trouble else _CALM_SECONDS)
        if self.replica.pod and (is_due or self.testimony != self._said):
            self._said, self._said_at = self.testimony, self._clock()
            await asyncio.wait_for(self._api.publish(self._lease()), _REQUEST_SECONDS)

    def _lease(self) -> Json:
        replica = self.replica
        pod = {"apiVersion": "v1", "kind": "Pod", "name": replica.pod, "uid": replica.pod_uid}
        return {
            "kind": "Lease",
            "metadata": {
                "name": replica.pod,
                "namespace": replica.namespace,
                "labels": {NAME_LABEL: NAME},
                "annotations": {marks.LOST: " ".join(sorted(self.testimony))},
                "ownerReferences": [pod],
            },
            "spec": {"holderIdentity": replica.node, "renewTime": format_micro_time(time.time())},
        }
