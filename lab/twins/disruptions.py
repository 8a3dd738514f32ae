"""What is done to the twins. A new disruption is one function, and one row of DISRUPTIONS."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from lab import installed
from lab.api import ApiError
from lab.cluster import CONTROL_PLANE, NODES
from lab.control_plane import API_PORT
from lab.scenarios.drains import labelled
from lab.scenarios.node_loss import wait_for_renewal
from lab.twins import judge
from lab.twins.observer import Measured
from lab.twins.pace import has_room
from lab.twins.shapes import NAME, VICTIM
from lab.twins.stage import FIRST, LABEL, Stage, Twin
from lab.wait import WaitTimeoutError, wait_for
from lab.workloads import name_of

ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_MOST_SAMPLES = 20
_PATIENCE_SECONDS = 30
"""How long a twin gets to end a rollout or a drain that its stock twin has not ended."""
_OWN_PODS = "app.kubernetes.io/name=steadypod"


@dataclass
class Scene:
    """One disruption as it unfolds."""

    stage: Stage
    measured: dict[Twin, Measured]
    faults: list[str] = field(default_factory=list)
    """What went wrong outside any one pair."""
    hopeful: bool = False
    rounds: int = 0
    """How many rollouts and drains were timed, one after another."""

    def each_pair(self, action: Callable[[Twin], object], kinds: Sequence[str] = ()) -> None:
        """Do the same to both twins at once, one pair after another."""
        for pair in self.stage.pairs:
            if not kinds or pair[0].shape.kind in kinds:
                for twin in pair:
                    action(twin)
                for _ in range(_MOST_SAMPLES):
                    self._note_ends()
                    if has_room():
                        break

    def timed(
        self,
        action: Callable[[Twin], object],
        has_ended: Callable[[Twin], bool] = lambda twin: twin.is_complete,
        kinds: Sequence[str] = (),
    ) -> None:
        """Add to each twin's time, waiting for as long as the comparison is open."""
        self.rounds += 1
        self._has_ended, self._begun, self._took = has_ended, {}, {}

        def begin(twin: Twin) -> None:
            action(twin)
            self._begun[twin] = time.monotonic()

        self.each_pair(begin, kinds)
        pairs = [pair for pair in self.stage.pairs if pair[0] in self._begun]
        while not all(self._is_decided(*pair) for pair in pairs):
            time.sleep(0.25)
            self._note_ends()
        for twin in self._begun:
            before, took = self.measured[twin].took if self.rounds > 1 else 0, self._took.get(twin)
            self.measured[twin].took = None if before is None or took is None else before + took
        self._begun = {}

    _has_ended: Callable[[Twin], bool] = field(default=bool, init=False)
    _begun: dict[Twin, float] = field(default_factory=dict, init=False)
    _took: dict[Twin, float] = field(default_factory=dict, init=False)

    def _note_ends(self) -> None:
        now = time.monotonic()
        for twin, begun in self._begun.items():
            # The pods as observed are up to a second old.
            if twin not in self._took and now > begun + 1.5 and self._has_ended(twin):
                self._took[twin] = now - begun

    def _is_decided(self, stock: Twin, ours: Twin) -> bool:
        waited = time.monotonic() - self._begun[ours]
        if stock not in self._took:
            return waited > _PATIENCE_SECONDS + stock.shape.start_seconds
        return (
            ours in self._took
            or waited > judge.longest_time(ours.shape, self._took[stock], 1, self.hopeful) + 5
        )

    @contextmanager
    def draining(self, *nodes: str, own_pods: bool = False) -> Iterator[None]:
        """`kubectl drain` for each twin apart, timed. The nodes stay cordoned until the block ends."""
        api = self.stage.cluster.api
        drains: dict[Twin, subprocess.Popen[bytes]] = {}
        with ExitStack() as stack:

            def drain(selector: str) -> subprocess.Popen[bytes]:
                command = ["kubectl", "drain", *nodes, "--ignore-daemonsets", f"--pod-selector={selector}"]
                quiet = subprocess.DEVNULL
                process = subprocess.Popen(command, env=api.environment(), stdout=quiet, stderr=quiet)
                stack.enter_context(process)
                stack.callback(process.kill)
                return process

            for node in nodes:
                api.patch("Node", node, {"spec": {"unschedulable": True}})
            own = drain(_OWN_PODS) if own_pods else None
            self.timed(
                lambda twin: drains.update({twin: drain(f"{LABEL}={twin.api.namespace}")}),
                lambda twin: drains[twin].poll() == 0,
            )
            if own and own.poll() != 0:
                self.faults.append(f"steadypod's own pods block the drain of {', '.join(nodes)}")
        yield
        for node in nodes:
            api.patch("Node", node, {"spec": {"unschedulable": None}})

    def roll_out(self) -> None:
        revision = str(time.time())
        self.timed(lambda twin: twin.roll(revision), kinds=ROLLING_KINDS)

    def begin_rollout(self) -> None:
        revision = str(time.time())
        self.each_pair(lambda twin: twin.roll(revision), ROLLING_KINDS)

    def finish_rollout(self) -> None:
        self.timed(lambda _: None, kinds=ROLLING_KINDS)

    def cut(self, seconds: float) -> None:
        with self.stage.cluster.isolated(VICTIM):
            time.sleep(seconds)

    def settle(self, seconds: float = 75) -> None:
        """Wait until each pair is whole, or has stopped changing."""
        states: dict[Twin, tuple[str, float]] = {}

        def is_settled(twin: Twin) -> bool:
            state = str([pod["metadata"]["resourceVersion"] for pod in twin.pods])
            if states.get(twin, ("", 0))[0] != state:
                states[twin] = (state, time.monotonic())
            quiet = time.monotonic() - states[twin][1]
            return twin.is_at_rest and quiet > (2 if twin.is_complete else 15 + twin.shape.start_seconds)

        with suppress(WaitTimeoutError):
            wait_for(
                lambda: sum(not is_settled(twin) for twin in self.stage.twins) == 0, seconds, interval=0.5
            )


def rollout(scene: Scene) -> None:
    scene.roll_out()


def scale_down(scene: Scene) -> None:
    kinds = ("Deployment", "StatefulSet", "ReplicationController")
    scene.timed(lambda twin: twin.scale(twin.replicas - 1), kinds=kinds)


def rollback(scene: Scene) -> None:
    """From a revision whose pods never get ready."""
    good = {twin: twin.revision for twin in scene.stage.twins}

    def undo(twin: Twin) -> None:
        twin.revision = good[twin]
        twin.api.kubectl("rollout", "undo", f"{twin.shape.kind}/{NAME}")

    # A StatefulSet would wait for its broken pod for ever, on stock too.
    kinds = ("Deployment", "DaemonSet")
    scene.each_pair(lambda twin: twin.roll(f"not {FIRST}", broken=True), kinds)
    time.sleep(5)
    scene.timed(undo, kinds=kinds)


def pod_deletion(scene: Scene) -> None:
    scene.timed(lambda twin: twin.api.delete("Pod", name_of(twin.first_pod)))


def drain(scene: Scene) -> None:
    with scene.draining(VICTIM):
        pass


def spot_drain(scene: Scene) -> None:
    """With the shortest notice of any provider."""
    with labelled(scene.stage.cluster.api, VICTIM, {"cloud.google.com/gke-spot": "true"}):
        drain(scene)


def upgrade(scene: Scene) -> None:
    """Every node in turn, with steadypod's own pods."""
    for node in (VICTIM, *(each for each in NODES if each != VICTIM)):
        with scene.draining(node, own_pods=True):
            pass
        scene.settle(20)


def drain_all(scene: Scene) -> None:
    with scene.draining(*NODES, own_pods=True):
        pass


def drain_in_rollout(scene: Scene) -> None:
    scene.begin_rollout()
    with scene.draining(VICTIM):
        pass


def rollout_after_drain(scene: Scene) -> None:
    """The drain gives up after one try, and the node stays cordoned during half of the rollout."""
    api = scene.stage.cluster.api
    api.patch("Node", VICTIM, {"spec": {"unschedulable": True}})
    scene.each_pair(_evict_once)
    scene.begin_rollout()
    api.patch("Node", VICTIM, {"spec": {"unschedulable": None}})
    scene.finish_rollout()


def short_cut(scene: Scene) -> None:
    wait_for_renewal(scene.stage.cluster.api, VICTIM)
    time.sleep(8)  # So that it spans the next.
    scene.cut(4)


def repeated_cuts(scene: Scene) -> None:
    """Three, and then a rollout that corrects the shapes that never get ready."""
    for _ in range(3):
        scene.cut(14)
        wait_for_renewal(scene.stage.cluster.api, VICTIM)
        time.sleep(3)
    revision = str(time.time())
    scene.timed(lambda twin: twin.roll(revision) if twin.shape.broken else None)


def cut_in_rollout(scene: Scene) -> None:
    with scene.stage.cluster.isolated(VICTIM):
        back = time.monotonic() + 30
        time.sleep(14)
        scene.begin_rollout()
        time.sleep(max(back - time.monotonic(), 0))
    scene.finish_rollout()


def lasting_loss(scene: Scene) -> None:
    """Past the shortened tolerations. Stock's would take four minutes more."""
    scene.cut(100)


def partition(scene: Scene, seconds: float, *, from_operator: bool) -> None:
    """Clients still reach the node."""
    cluster = scene.stage.cluster
    with ExitStack() as stack:
        stack.enter_context(
            cluster.dropping(VICTIM, destination=cluster.address(CONTROL_PLANE), port=API_PORT)
        )
        for pod in installed.own_pods(cluster.api, "operator") if from_operator else ():
            stack.enter_context(cluster.dropping(VICTIM, source=pod["status"]["podIP"]))
        time.sleep(seconds)


def stopped_kubelet(scene: Scene) -> None:
    scene.stage.cluster.stop_kubelet(VICTIM)
    time.sleep(100)
    scene.stage.cluster.start_kubelet(VICTIM)


def _evict_once(twin: Twin) -> None:
    for pod in twin.on_victim if twin.shape.kind != "DaemonSet" else ():
        with suppress(ApiError):
            twin.api.evict(name_of(pod))


@dataclass(frozen=True)
class Disruption:
    name: str
    act: Callable[[Scene], None]
    keeps_pods: bool = False
    """No pod may be lost that stock keeps, if the node is seen to be back before any toleration ends."""
    marks_node: bool = False
    """Kubernetes marks the node as failed. If that lasts 30 s, it may cost a replaceable pod."""
    needs_victim: bool = True
    """Whether each workload must start with a pod on the victim."""
    only: Sequence[str] = ()
    """The shapes that it is for, where all at once would be too much for two cores."""
    hopeful: bool = False
    """No node has room, so each eviction may be held for as long as an autoscaler would need."""
    forecast: str = ""
    """The scenario of `steadypod check` that speaks of it."""


_CAN_WEDGE = (
    *("lone", "many", "lone-no-surge", "recreate", "lone-statefulset", "budget-min-1", "full-quota"),
    *("never-ready-quota", "anti-affinity", "hard-spread", "host-port", "older-lone"),
)
_ON_SPOT = ("lone", "many", "recreate", "budget-min-1", "slow-starter", "older-lone")

# In this order, most leave the pods where the next needs them.
DISRUPTIONS = [
    Disruption("cut-4s", short_cut, keeps_pods=True),
    Disruption("cut-15s", partial(Scene.cut, seconds=15), keeps_pods=True),
    Disruption(
        "partition", partial(partition, seconds=65, from_operator=False), keeps_pods=True, marks_node=True
    ),
    Disruption("false-alarm", partial(partition, seconds=30, from_operator=True), keeps_pods=True),
    Disruption("repeated-cuts", repeated_cuts),
    Disruption("rollback", rollback, only=_CAN_WEDGE),
    Disruption("stopped-kubelet", stopped_kubelet, marks_node=True),
    Disruption("lasting-loss", lasting_loss, marks_node=True, forecast="node-loss"),
    Disruption("cut-in-rollout", cut_in_rollout, only=_CAN_WEDGE),
    Disruption("drain-in-rollout", drain_in_rollout, only=_CAN_WEDGE),
    Disruption("drain-given-up", rollout_after_drain, only=_CAN_WEDGE),
    Disruption("spot-drain", spot_drain, only=_ON_SPOT),
    Disruption("drain", drain, forecast="drain"),
    Disruption("rollout", rollout, needs_victim=False, forecast="rollout"),
    Disruption("upgrade", upgrade, needs_victim=False, only=_CAN_WEDGE),
    Disruption("pod-deletion", pod_deletion, needs_victim=False),
    Disruption("drain-all", drain_all, needs_victim=False, only=_CAN_WEDGE, hopeful=True),
    Disruption("scale-down", scale_down, needs_victim=False),
]
