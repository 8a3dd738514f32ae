"""The handover's invariants, under any order of events and with the operator killed after any write.

The API server and its controllers are real, as are steadypod's eviction review, loader, rules and executor.
A stock twin goes through the same events. Time is virtual.
STEADYPOD_MACHINE_RUNS and STEADYPOD_MACHINE_SEED make a longer or a different test.
"""

import asyncio
import os
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from lab import manifests, workloads
from lab.api import ApiError
from lab.installed import SILENT
from lab.wait import wait_for
from lab.workloads import fresh_namespace, is_terminating, name_of
from steadypod.cluster.api import Api
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import Installation
from steadypod.cluster.loader import Loader
from steadypod.kube.objects import Key
from steadypod.rules.failover.silent_node import NodeSnapshot, reconcile_node
from steadypod.rules.failover.verdict import NodeState
from steadypod.rules.handover import machine
from steadypod.rules.reconcile import reconcile
from steadypod.settings.config import Config
from steadypod_webhook import removals as webhook
from tests.api.handover_stage import (
    FOREIGN_LABEL,
    FOREIGN_TAINT,
    MARK,
    RESTARTED,
    Stage,
    controller_of,
    is_released,
    is_serving,
    node_of,
    taint_keys,
)

RUNS = int(os.environ.get("STEADYPOD_MACHINE_RUNS", "20"))
SEED = int(os.environ.get("STEADYPOD_MACHINE_SEED", "1"))
TIMEOUT, LONGEST_TIMEOUT = 90, 600
RETRY_SECONDS = 24
ALL = 99
ENABLED = {"steadypod.dev/enabled": "true"}
BUDGETS = [None, {"minAvailable": 1}, {"maxUnavailable": 1}]

picks = st.integers(0, 2)
placements = st.lists(picks, min_size=1, max_size=3)
orders = st.lists(st.sampled_from(["first", "second", "operator"]), max_size=8)
lifetimes = st.sampled_from([ALL, 0, 1, 2])
"""How many writes the operator lives to make."""


class WatchedApi(Api):
    """The product's client, with a hook on each side of every write but an Event."""

    async def request(self, method, path, params=None, body=None):
        if method == "GET" or path.endswith("/events"):
            return await super().request(method, path, params, body)
        await self.before_write(method, path, body)
        answer = await super().request(method, path, params, body)
        await self.after_write()
        return answer

    def watched(self, before_write, after_write=lambda: asyncio.sleep(0)):
        other = WatchedApi(self.transport, self.namespace)
        other.before_write, other.after_write = before_write, after_write
        return other


@dataclass
class Theatre:
    """What the runs of one test share."""

    stage: Stage
    stock: Stage
    runner: asyncio.Runner
    client: WatchedApi
    bystanders: list
    seen: Counter = field(default_factory=Counter)


@pytest.fixture
def theatre(api, api_server, monkeypatch):
    # A review is suspended here while others run, and must not give up by the real clock.
    for limit in ("removals._REVIEW_SECONDS", "removals._LATEST_EVICTION_SECONDS", "backlog._TURN_SECONDS"):
        monkeypatch.setattr(f"steadypod_webhook.{limit}", 300)
    with (
        fresh_namespace(api_server) as elsewhere,
        fresh_namespace(api_server) as stock,
        Stage(api) as stage,
        asyncio.Runner() as runner,
    ):
        bystanders = [
            stage.add_bystander(api, "not-opted-in"),
            stage.add_bystander(api, "exclusive", annotations=ENABLED, strategy=manifests.RECREATE),
            stage.add_bystander(api, "dry-run", annotations=ENABLED | {"steadypod.dev/dry-run": "true"}),
            stage.add_bystander(elsewhere, "web"),
        ]
        stack = AsyncExitStack()
        client = runner.run(stack.enter_async_context(WatchedApi.connect(kubeconfig=str(api.kubeconfig))))
        yield Theatre(stage, Stage(stock, beside=stage), runner, client, bystanders)
        runner.run(stack.aclose())


class Handovers(RuleBasedStateMachine):
    def __init__(self, theatre):
        super().__init__()
        self.theatre, self.stage, self.api = theatre, theatre.stage, theatre.stage.api
        self.run, self.seen = theatre.runner.run, theatre.seen
        self.now = float(int(time.time()))
        self.installation = Installation(theatre.client, "steadypod-system")
        self.installation.config = Config()
        self.exists, self.recreate, self.off, self.replicas = False, False, None, 0
        self.stages = (theatre.stage, theatre.stock)
        self.surge, self.spare_quota, self.timeout = 1, None, None
        self.survivors = set()
        """The pods that nothing but silences has befallen."""
        self.cordoned = set()
        self.heals_late = False
        self.first_asked = {}
        self.held_since = {}
        self.retrying = set()
        self.faults = []
        """Collected, since the webhook would swallow an exception."""

    # What happens to the workload.

    @initialize(
        replicas=st.integers(1, 3),
        surge=st.sampled_from([1, 2, 1, 0]),
        budget=st.sampled_from(BUDGETS),
        on=placements,
        trouble=st.sampled_from(["drain", "silence", "evictions", "silences"]),
        broken=st.sampled_from([False, False, False, True]),
        spare_quota=st.sampled_from([None, None, 0, 1]),
        timeout=st.sampled_from([None, TIMEOUT]),
        order=orders,
        heals_late=st.booleans(),
    )
    def begin(self, replicas, surge, budget, on, trouble, order, heals_late, **shape):
        """Every run starts in trouble, or most would never see a handover."""
        self.deploy(replicas, surge, budget, on, **shape)
        self.heals_late = heals_late
        if trouble == "drain":
            self.drain(0, ALL)
        elif trouble == "silence":
            self.node_goes_silent_or_returns(0, ALL)
        elif trouble == "silences":
            self.node_flaps(0, ALL, on)
        else:
            self.evict_two_at_once(0, order)

    def deploy(self, replicas, surge, budget, on, broken=False, spare_quota=None, timeout=None):
        # With no room for a surge, a rollout has to be allowed to stop a pod first.
        pace = {"maxSurge": surge, "maxUnavailable": int(not surge or spare_quota == 0)}
        settings = {"steadypod.dev/surge-timeout-seconds": str(timeout)} if timeout else {}
        self.exists, self.replicas, self.surge = True, replicas, surge
        self.spare_quota, self.timeout = spare_quota, timeout
        for stage, annotations in zip(self.stages, (ENABLED | settings, {}), strict=True):
            stage.broken = broken
            stage.limit(None if spare_quota is None else replicas + spare_quota)
            strategy = {"rollingUpdate": pace}
            stage.deploy(
                manifests.deployment("web", replicas=replicas, annotations=annotations, strategy=strategy)
            )
            if budget:
                stage.api.create(manifests.budget("web", **budget))
            stage.await_controllers()
            stage.run_nodes(on)
        self.survivors = set(map(name_of, self.stage.pods()))
        time.sleep(1 - time.time() % 1)  # Creation times are in seconds, and replacements must look younger.

    @rule(pick=picks, lifetime=lifetimes)
    def drain(self, pick, lifetime):
        node = self.busy_node(pick)
        self.stage.cordon(node)
        pods = [pod for pod in self.stage.pods() if node_of(pod) == node]
        if node not in self.cordoned:
            self.cordoned.add(node)
            self.restart_clocks(pods)  # A new drain.
        for pod in pods:
            self.evict(pod)
        stock = self.theatre.stock
        for pod in stock.pods():
            with suppress(ApiError):  # Its budget may refuse.
                if node_of(pod) == node:
                    stock.api.evict(name_of(pod))
        self.operate(lifetime)

    @rule(evictor_stops=st.booleans(), lifetime=lifetimes)
    def uncordon(self, evictor_stops, lifetime):
        while self.cordoned:
            self.stage.cordon(self.cordoned.pop(), False)
        if evictor_stops:
            self.held_since.clear()
            self.retrying.clear()
        self.operate(lifetime)

    @rule(pick=picks, order=orders)
    def evict_two_at_once(self, pick, order):
        serving = list(filter(is_serving, self.stage.pods()))
        chosen = [serving[(pick + offset) % len(serving)] for offset in range(min(2, len(serving)))]
        evictions = dict(zip(("first", "second"), map(self.eviction, chosen), strict=False))
        for actor in [*order, *["first", "second"] * 20]:
            if actor == "operator":
                self.operate(1)
            elif actor in evictions:
                next(evictions[actor], None)

    @rule(field=st.sampled_from(["dryRun", "deleteOptions"]))
    def ask_for_what_must_cause_no_write(self, field):
        async def forbid(method, path, _):
            self.faults.append(f"a dry run or a bystander's eviction caused {method} {path}")

        dry = {"dryRun": True} if field == "dryRun" else {"object": {"deleteOptions": {"dryRun": ["All"]}}}
        requests = [(pod, dry) for pod in self.stage.pods()] + [(pod, {}) for pod in self.theatre.bystanders]
        for pod, extra in requests:
            allowed = self.run(self.review(self.theatre.client.watched(forbid), pod, extra))
            assert allowed, f"the eviction of {name_of(pod)} was held"

    @rule(
        change=st.sampled_from(
            ["roll", "scale up", "roll", "scale to zero", "scale up", "recreate", "delete"]
        ),
        lifetime=lifetimes,
    )
    def change_the_deployment(self, change, lifetime):
        if not self.exists:
            return
        self.survivors.clear()
        self.exists, self.recreate = change != "delete", self.recreate or change == "recreate"
        self.replicas = {"scale up": min(self.replicas + 1, 4), "scale to zero": 0}.get(change, self.replicas)
        for stage in self.stages:
            if change == "roll":
                workloads.restart(stage.api, "web")
            elif change == "delete":
                stage.api.delete("Deployment", "web")
            elif change == "recreate":
                strategy = {"type": "Recreate", "rollingUpdate": None}
                stage.api.patch("Deployment", "web", {"spec": {"strategy": strategy}})
            else:
                if self.spare_quota is not None:
                    stage.limit(self.replicas + self.spare_quota)
                stage.api.patch("Deployment", "web", {"spec": {"replicas": self.replicas}})
            stage.await_controllers()
        self.operate(lifetime)

    @rule(pick=picks, lifetime=lifetimes)
    def node_goes_silent_or_returns(self, pick, lifetime):
        if self.stage.silent:
            self.stage.silent.clear()
        else:
            self.stage.silent.add(node := self.busy_node(pick))
            self.restart_clocks(pod for pod in self.stage.pods() if node_of(pod) == node)
        self.operate(lifetime)
        for pod in self.theatre.bystanders:
            key = Key("Deployment", pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"])
            self.run(self.workload_pass(key, Executor(self.theatre.client.watched(self.audit), "operator")))

    @rule(pick=picks, lifetime=lifetimes, on=placements)
    def node_flaps(self, pick, lifetime, on):
        for _ in range(6):
            self.node_goes_silent_or_returns(pick, lifetime)
            self.pods_start_and_stop(on, lifetime)
            self.now += RETRY_SECONDS / 2

    @rule(how=st.sampled_from([None, "pause", None, "dry-run", None, "opt out"]), lifetime=lifetimes)
    def switch_off_or_on(self, how, lifetime):
        if not self.exists or how == self.off:
            return
        self.off = how
        self.survivors.clear()  # A release then ends at once, on a silent node too.
        self.installation.config = Config(paused=how == "pause")
        annotations = {
            "steadypod.dev/dry-run": str(how == "dry-run"),
            "steadypod.dev/enabled": str(how != "opt out"),
        }
        self.api.patch("Deployment", "web", {"metadata": {"annotations": annotations}})
        self.restart_clocks(self.stage.pods())
        self.stage.await_controllers()
        self.operate(lifetime)

    @rule(on=placements, lifetime=lifetimes)
    def pods_start_and_stop(self, on, lifetime):
        for stage in self.stages:
            stage.run_nodes(on)
        self.operate(lifetime)

    @rule(retries=st.sampled_from([4, 1, 2, 6]), lifetime=lifetimes)
    def time_passes(self, retries, lifetime):
        for _ in range(retries):
            self.now += RETRY_SECONDS
            if self.retrying:
                self.operate(lifetime)
                for pod in [pod for pod in self.stage.pods() if name_of(pod) in self.retrying]:
                    self.evict(pod)
        self.operate(lifetime)

    # What must hold.

    @invariant()
    def all_is_well(self):
        assert self.faults == []
        self.what_others_wrote_survives()
        self.a_released_pod_can_be_found_by_its_label()
        self.silence_costs_no_pod()
        self.no_more_copies_run_than_the_workload_allows()

    def silence_costs_no_pod(self):
        assert self.survivors <= {name_of(pod) for pod in self.stage.pods() if not is_terminating(pod)}

    def no_more_copies_run_than_the_workload_allows(self):
        if self.exists and not self.surge:
            for stage in self.stages:
                assert sum(not is_terminating(pod) for pod in stage.pods()) <= self.replicas

    def what_others_wrote_survives(self):
        assert all(FOREIGN_TAINT in node["spec"]["taints"] for node in self.stage.node_objects())
        for pod in filter(node_of, self.stage.pods()) if self.exists else ():
            assert FOREIGN_LABEL in pod["metadata"]["labels"]
            assert self.stage.foreign_owner in pod["metadata"]["ownerReferences"]

    def a_released_pod_can_be_found_by_its_label(self):
        assert all(MARK in pod["metadata"]["labels"] for pod in filter(is_released, self.stage.pods()))

    async def audit(self, method, path, body):
        """Judge a write, just before it is made, by a separate reading of the cluster."""
        pods = self.stage.pods()
        target = path.removesuffix("/status").removesuffix("/eviction")
        pod = next((each for each in pods if self.api.path("Pod", name_of(each)) == target), None)
        if pod is None:
            is_its_own = target.startswith(
                (self.api.path("Pod", "web-"), self.api.path("ReplicaSet", "web-"))
            )
            if not is_its_own and target not in [self.api.path("Node", name) for name in self.stage.nodes]:
                self.faults.append(f"{method} {path} touches a bystander")
            return
        if fault := self.fault_in(pod, pods, removal=method != "PATCH", body=body):
            self.faults.append(f"{method} {path} {fault}")

    def fault_in(self, pod, pods, removal, body):
        healthy = [each for each in pods if is_serving(each) and node_of(each) not in self.stage.silent]
        if removal and not is_released(pod):
            # A replacement goes only to make room for a pod that serves.
            spare = any(map(is_released, healthy)) or len(healthy) > self.replicas
            return None if spare else "removes a pod that nothing stands in for"
        if self.off:
            return (
                None
                if MARK in pod["metadata"]["labels"] or "spec" in body
                else "touches what is switched off"
            )
        if removal:
            if body.get("gracePeriodSeconds") == 0:
                return "forces a deletion without proof or consent"
            short = sum(not is_released(each) for each in healthy) < self.replicas
            return (
                "removes a serving pod without capacity"
                if is_serving(pod) and short and not self.recreate
                else None
            )
        owner = controller_of(body)
        if owner.get("kind") == "Deployment" and (self.recreate or not self.surge):
            return "duplicates an exclusive pod"
        if owner.get("kind") == "ReplicaSet" and not is_terminating(pod):  # It counts only live pods.
            wanted = self.api.get("ReplicaSet", owner["name"])["spec"]["replicas"]
            ready = sum(controller_of(each)["name"] == owner["name"] for each in healthy)
            if pod in healthy and 0 < wanted <= ready:
                return "makes a ReplicaSet drop a serving pod"
        return None

    def teardown(self):
        try:
            if not self.faults:
                self.converge()
        finally:
            self.clear_the_stage()

    def converge(self):
        """Once the trouble is over, the pods are those of the stock twin, and no mark is left."""
        if self.heals_late:
            self.pods_start_and_stop((0,), ALL)
        self.stage.silent.clear()
        self.uncordon(evictor_stops=True, lifetime=0)
        for _ in range(30):
            self.pods_start_and_stop((0, 1, 2), ALL)
            self.all_is_well()
            ours, stock = (
                (len(pods), sum(map(is_serving, pods)), {RESTARTED in str(pod) for pod in pods})
                for pods in map(Stage.pods, self.stages)
            )
            marked = [
                name_of(pod)
                for pod in self.stage.pods()
                if MARK in pod["metadata"]["labels"] or is_released(pod)
            ]
            tainted = [name_of(node) for node in self.stage.node_objects() if SILENT in taint_keys(node)]
            if ours == stock and ours[0] == self.replicas * self.exists and not marked and not tainted:
                self.seen["pods that outlived a silence"] += len(self.survivors)
                return
            self.now += RETRY_SECONDS
        pytest.fail(f"(pods, serving, revisions) is {ours} against {stock}; marked: {marked + tainted}")

    def clear_the_stage(self):
        self.stage.silent.clear()
        for node in self.stage.nodes:
            self.api.patch("Node", node, {"spec": {"unschedulable": False, "taints": [FOREIGN_TAINT]}})
        for stage in self.stages:
            stage.api.delete("Deployment", "web")
            stage.api.delete("PodDisruptionBudget", "web")
        for stage in self.stages:
            wait_for(lambda stage=stage: not stage.api.list("ReplicaSet", labels="app=web"), interval=0.02)
            for pod in stage.pods():
                stage.api.delete("Pod", name_of(pod), grace_seconds=0)

    # steadypod, and those who call it.

    def operate(self, lifetime):
        """One pass over the nodes and the workload, by an operator that dies after so many writes."""
        writes = []

        async def before_write(*request):
            writes.append(request)
            await self.audit(*request)

        if not lifetime:
            return
        client = self.theatre.client.watched(before_write)
        executor = Executor(client, "operator", may_write=lambda: len(writes) < lifetime)
        key = Key("Deployment", self.api.namespace, "web")
        for node in self.stage.node_objects():
            if name_of(node) in self.stage.silent or SILENT in taint_keys(node):
                self.run(self.node_pass(node | {"kind": "Node"}, key, executor))
        outcome = self.run(self.workload_pass(key, executor))
        assert outcome is not WriteOutcome.FAILED
        if writes:
            self.stage.await_controllers()
        if outcome is WriteOutcome.DONE and (self.recreate or self.off or not self.replicas):
            pods = self.stage.pods()
            last_to_serve = self.off and not any(is_serving(pod) and not is_released(pod) for pod in pods)
            assert last_to_serve or not any(map(is_released, pods))

    async def load(self, key):
        return await Loader(self.theatre.client, {}, self.state_of).load(key, self.installation.config)

    def state_of(self, node):
        return NodeState.SILENT if node in self.stage.silent else NodeState.ALIVE

    async def node_pass(self, node, key, executor):
        snapshot = await self.load(key)
        hosts = snapshot and any(node_of(pod) == name_of(node) for pod in snapshot.live_pods)
        state = self.state_of(name_of(node))
        about = NodeSnapshot(node, state, self.off == "pause", [snapshot.context] if hosts else [])
        await executor.run(self.counted(reconcile_node(about, self.now).decisions))

    async def workload_pass(self, key, executor):
        snapshot = await self.load(key)
        decisions = reconcile(snapshot, self.now).decisions if snapshot else []
        # Explanations change nothing, and an Event for each would slow the test.
        return await executor.run(self.counted([each for each in decisions if each.writes]))

    def counted(self, decisions):
        self.seen.update(each.reason for each in decisions if not each.dry_run)
        return decisions

    async def review(self, client, pod, extra=None):
        """Whether the webhook allows the pod's eviction."""
        removals = webhook.Removals(client, self.installation, lambda: self.now)
        request = {"subResource": "eviction", "namespace": pod["metadata"]["namespace"], "name": name_of(pod)}
        return (await removals.eviction(request | (extra or {}))).get("allowed", True)

    def evict(self, pod):
        for _ in self.eviction(pod):
            pass

    def eviction(self, pod):
        """An eviction that pauses on each side of the webhook's writes, and before the API server acts."""
        name, pauses = name_of(pod), asyncio.Queue()
        self.first_asked.setdefault(name, self.now)
        self.survivors.clear()
        on_healthy_node = node_of(pod) and self.is_healthy(node_of(pod))

        async def pause():
            await pauses.put(resume := asyncio.Event())
            await resume.wait()

        async def before_write(*request):
            await pause()
            await self.audit(*request)

        async def begin():
            task = asyncio.create_task(self.review(self.theatre.client.watched(before_write, pause), pod))
            task.add_done_callback(lambda _: pauses.put_nowait(None))
            return task

        answer = self.run(begin())
        while resume := self.run(pauses.get()):
            yield
            resume.set()
        if answer.result():
            self.held_since.pop(name, None)
            self.retrying.discard(name)
            yield
            self.carry_out_eviction(name, on_healthy_node)
        else:
            self.seen["held"] += 1
            self.retrying.add(name)
            deadline = self.held_since.setdefault(name, self.now) + (self.timeout or LONGEST_TIMEOUT)
            assert self.now < deadline, "held past its deadline"

    def carry_out_eviction(self, name, on_healthy_node):
        serving = [name_of(pod) for pod in self.stage.pods() if is_serving(pod)]
        protected = on_healthy_node and self.exists and self.replicas and not (self.off or self.recreate)
        if protected and self.surge and self.spare_quota is None and serving == [name]:
            assert self.now >= self.first_asked[name] + TIMEOUT, "the last serving pod was let go early"
            self.seen["let go at the deadline"] += 1
        try:
            self.api.evict(name)
        except ApiError as error:
            if error.status not in (404, 429):
                raise
        self.stage.await_controllers()

    def is_healthy(self, node):
        return node not in self.stage.silent and SILENT not in taint_keys(self.api.get("Node", node))

    def busy_node(self, pick):
        pods = [pod for pod in self.stage.pods() if node_of(pod) and not is_terminating(pod)]
        return node_of(pods[pick % len(pods)]) if pods else self.stage.nodes[pick]

    def restart_clocks(self, pods):
        """For events that end an attempt, so that the next hold is a new one."""
        for pod in pods:
            self.held_since.pop(name_of(pod), None)


@pytest.mark.timeout(600 + 30 * RUNS)
def test_the_invariants_hold_in_any_order_of_events(theatre):
    settings = hypothesis.settings(
        max_examples=RUNS,
        stateful_step_count=15,
        deadline=None,
        database=None,
        # Shrinking would replay hundreds of runs on a real server. The steps are printed as they are.
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(SEED)(lambda: Handovers(theatre)), settings=settings)
    print(dict(theatre.seen))
    assert {
        "held",
        "HandoverStarted",
        "HandoverFinished",
        "NodeSilent",
        "ReplacementRemoved",
    } <= theatre.seen.keys()
    assert theatre.seen["pods that outlived a silence"]


@pytest.fixture
def lone(theatre):
    """One replica on the second node, for orders of events that chance seldom finds."""
    handovers = Handovers(theatre)
    handovers.deploy(replicas=1, surge=1, budget=None, on=[1])
    yield handovers
    handovers.teardown()


def test_a_node_that_goes_silent_under_an_expired_hold_orphans_no_pod(lone):
    lone.drain(pick=0, lifetime=0)
    lone.now += TIMEOUT
    lone.node_goes_silent_or_returns(pick=0, lifetime=ALL)
    (old,) = filter(is_released, lone.stage.pods())
    assert old["metadata"]["labels"][MARK] == "released"


def test_an_abandoned_pod_still_goes_with_its_deployment(lone):
    lone.drain(pick=0, lifetime=ALL)
    (old,) = filter(is_released, lone.stage.pods())
    # Relabelled, and with no other owner that could take it along.
    relabel = {"labels": {"app": "debug"}, "ownerReferences": [controller_of(old)]}
    old = lone.api.patch("Pod", name_of(old), {"metadata": relabel})
    lone.run(Executor(lone.theatre.client.watched(lone.audit), "operator").run([machine.abandon(old)]))
    assert not controller_of(lone.api.get("Pod", name_of(old)))
    lone.change_the_deployment("delete", lifetime=0)
    assert wait_for(lambda: is_terminating(lone.api.get("Pod", name_of(old))))
