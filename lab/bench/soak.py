"""Half an hour of seeded rollouts, drains, node cuts and kills under load, checked after every step."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from lab import installed, lifecycle, manifests, workloads
from lab.api import Api, Object
from lab.bench import report
from lab.cluster import NODES, Cluster
from lab.manifests import opted_in
from lab.scenarios import node_loss
from lab.scenarios.drains import drain
from lab.shell import say
from lab.traffic import Load
from lab.workloads import name_of
from steadypod_cli.load import Client

_SECONDS = 30 * 60
_FOREIGN_TAINT = "lab.test/foreign"
_SERVING = ("single", "budgeted", "trio")
_GROWTH = 1.1


class Soak:
    def __init__(self, cluster: Cluster, api: Api, seed: int) -> None:
        self.cluster, self.api, self.chance = cluster, api, random.Random(seed)
        self._killed: list[Object] = []
        self.counts: Counter[str] = Counter()
        # One replica of each part is never killed, so that its memory can be followed throughout.
        self.survivors = {part: installed.own_pods(api, part)[0] for part in installed.PARTS}
        self.memory: dict[str, list[float]] = {part: [] for part in installed.PARTS}

    def deploy(self) -> None:
        annotations, args = opted_in(drain_seconds=5), ["--start-delay=1"]
        self.api.apply(manifests.budget("budgeted", minAvailable=1))
        for name, replicas in zip(_SERVING, (1, 1, 3), strict=True):
            web = manifests.deployment(
                name, replicas=replicas, annotations=annotations, args=args, spread=True
            )
            workloads.deploy(self.api, web)
        exclusive = manifests.deployment(
            "exclusive", replicas=1, annotations=opted_in(), strategy=manifests.RECREATE
        )
        workloads.deploy(self.api, exclusive)
        workloads.deploy(self.api, manifests.deployment("stock", replicas=2, spread=True))

    def step(self) -> None:
        node, observer = self.chance.sample(NODES, 2)
        names = self.chance.choice(
            [["rollout"], ["drain"], ["cut"], ["rollout", "drain"], ["rollout", "cut"]]
        )
        names += self.chance.choice([[], [], ["kill operator"], ["kill webhook"]])
        say(f"step {len(self.memory['operator']) + 1}: {', '.join(names)} ({node})")
        cut_seconds = self.chance.uniform(3, 25)
        actions: dict[str, Callable[[], object]] = {
            "rollout": lambda: self.api.kubectl("rollout", "restart", "deployment", *_SERVING),
            "drain": lambda: drain(self.api, node, selector="app"),
            "cut": lambda: self._cut(node, cut_seconds),
            "kill operator": lambda: self._kill("operator"),
            "kill webhook": lambda: self._kill("webhook"),
        }
        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            urls = [workloads.service_url(self.api, name) for name in _SERVING]
            loads = [
                stack.enter_context(Load(self.api, url, observer, 20, timeout=5, clients=[Client.NEW]))
                for url in urls
            ]
            running = []
            for name in self.chance.sample(names, len(names)):
                running.append(pool.submit(actions[name]))
                time.sleep(self.chance.uniform(0, 2))
            for action in running:
                action.result()
            self.api.kubectl("uncordon", node)
            self._check_that_it_converges()
        self.counts.update(names)
        # A dead node loses requests, and a dead webhook replica fails open.
        if not {"cut", "kill webhook"} & set(names):
            assert not any(load.report.failures for load in loads), [str(load.report) for load in loads]
            self.counts["requests, none lost"] += sum(load.report.sent.total() for load in loads)
        self._check_bystanders()
        self._replace_the_killed()
        for part, pod in self.survivors.items():
            self.memory[part].append(installed.metric(self.api, pod, "process_resident_memory_bytes") / 2**20)

    def _cut(self, node: str, seconds: float) -> None:
        with self.cluster.isolated(node):
            time.sleep(seconds)

    def _kill(self, part: str) -> None:
        (victim,) = [
            pod for pod in installed.own_pods(self.api, part) if name_of(pod) != name_of(self.survivors[part])
        ]
        self.cluster.kill(victim)
        self._killed.append(victim)

    def _replace_the_killed(self) -> None:
        """Or the kubelet's back-off would soon keep them down for minutes after each kill."""
        while self._killed:
            self.api.within(lifecycle.NAMESPACE).delete("Pod", name_of(self._killed.pop()))
            installed.wait_until_on_guard(self.api)

    def _check_that_it_converges(self) -> None:
        installed.wait_until_on_guard(self.api)
        for name in (*_SERVING, "exclusive", "stock"):
            workloads.wait_for_rollout(self.api, name)
            node_loss.wait_until_settled(self.api, name)

    def _check_bystanders(self) -> None:
        events = self.api.list("Event")
        ours = {
            (event["involvedObject"]["name"], event["reason"])
            for event in events
            if "steadypod" in str(event["source"])
        }
        assert not {reason for name, reason in ours if name == "stock"}
        assert not ours & {("exclusive", "HandoverStarted"), ("exclusive", "PodForceDeleted")}
        assert not any(pod["metadata"].get("annotations") for pod in workloads.pods(self.api, "stock"))
        for node in self.api.list("Node"):
            assert _FOREIGN_TAINT in str(node["spec"]["taints"]), "another's taint was lost"


def main() -> None:
    seed = int(os.environ.get("STEADYPOD_BENCH_SEED") or 0)
    with lifecycle.session() as cluster, workloads.fresh_namespace(cluster.api) as api:
        installed.wait_until_on_guard(api)
        soak = Soak(cluster, api, seed)
        api.kubectl("taint", "nodes", "--all", f"{_FOREIGN_TAINT}:PreferNoSchedule")
        try:
            soak.deploy()
            end = time.monotonic() + report.scaled(_SECONDS)
            while time.monotonic() < end:
                soak.step()
        finally:
            api.kubectl("taint", "nodes", "--all", f"{_FOREIGN_TAINT}-")
            cluster.recover()
    report.conditions(f"seed {seed}")
    report.table(
        ["In the soak", "Count"], ([name, f"{count:,}"] for name, count in sorted(soak.counts.items()))
    )
    marks = {part: (sizes[0], sizes[len(sizes) // 2], sizes[-1]) for part, sizes in soak.memory.items()}
    rows = ([part, *(f"{size:.0f} MiB" for size in sizes)] for part, sizes in marks.items())
    report.table(["Memory", "After the first step", "Half way", "At the end"], rows)
    assert all(last <= middle * _GROWTH for _, middle, last in marks.values()), "memory grows"
