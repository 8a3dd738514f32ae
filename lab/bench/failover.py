"""The time to recover from the loss of a node or a zone, in a lab of six nodes, beside stock."""

import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lab import installed, lifecycle, manifests, workloads
from lab.bench import outages, report
from lab.bench.outages import Recovery
from lab.cluster import NODES, ZONES, Cluster
from lab.scenarios import node_loss, open_connections
from lab.scenarios.node_loss import node_of
from lab.shell import LabError
from lab.wait import wait_for

_LONG_CUT_SECONDS = 75


def main() -> None:
    if not ZONES:
        command = [sys.executable, "-m", "lab.bench", "failover"]
        if subprocess.run(command, env=os.environ | {"STEADYPOD_LAB_NODES": "6"}).returncode:
            raise LabError("The benchmark failed.")
        return
    with lifecycle.session() as cluster:
        try:
            Bench(cluster).run()
        finally:
            cluster.recover()


class Bench:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.chance = random.Random()
        self.results: dict[str, list[Recovery]] = defaultdict(list)

    def run(self) -> None:
        cluster = self.cluster
        for _ in range(report.scaled(20)):
            self.cut("One node", [self.victim()])
        with installed.with_agent(cluster):
            for _ in range(report.scaled(20)):
                self.cut("One node, with the agent", [self.victim()])
            with workloads.fresh_namespace(cluster.api) as api:
                twins = {"steadypod": manifests.opted_in(), "stock": {}}
                hung = open_connections.last_failures(cluster, api, twins, self.victim(), _LONG_CUT_SECONDS)
            cluster.recover()
            agent = outages.cost_of_an_agent(cluster)
        for _ in range(report.scaled(3)):
            self.cut(
                "The node of the leader and a webhook", [node_loss.gather_leader_and_webhook(cluster.api)]
            )
        for with_leader in (False, True) * report.scaled(2):
            installed.wait_until_on_guard(cluster.api)
            led_from = ZONES[node_of(installed.leader(cluster.api))]
            zone = self.chance.choice([each for each in ZONES.values() if (each == led_from) == with_leader])
            title = "The leader's zone" if with_leader else "One zone"
            self.cut(title, [node for node in NODES if ZONES[node] == zone])
        blips = [
            outages.blip(cluster, self.victim(), self.chance.uniform(5, 20)) for _ in range(report.scaled(5))
        ]
        crowd = outages.crowded_node(cluster, self.victim(), report.scaled(60))
        cluster.recover()
        with self.long_dead_node() as dead:
            for _ in range(report.scaled(3)):
                self.cut("One node, beside a long-dead one", [self.victim(dead)], dead)

        report.conditions()
        self.print()
        report.table(
            [f"In a cut of {_LONG_CUT_SECONDS} s, the last failure ends after", "With the agent", "Stock"],
            (
                [title, *(f"{hung[twin][client]:.1f} s" for twin in twins)]
                for client, title in open_connections.CLIENTS.items()
            ),
        )
        report.table(
            ["Also", "Measured"],
            [
                [
                    f"Requests fail for the last of {report.scaled(60)} workloads on one node",
                    f"{crowd:.1f} s",
                ],
                ["From a node's return until its pod is in its Service", _spread(blips)],
                ["An agent", agent],
            ],
        )

    def victim(self, *dead: str) -> str:
        installed.wait_until_on_guard(self.cluster.api, but=len(dead))
        leading = node_of(installed.leader(self.cluster.api))
        return self.chance.choice([each for each in NODES if each not in (leading, *dead)])

    def cut(self, title: str, nodes: Sequence[str], *dead: str) -> None:
        """The next cut follows as soon as it is set up, while this node's lease may still be late."""
        with outages.cut(self.cluster, nodes, ["steadypod"], self.chance, dead) as recoveries:
            self.results[title].append(recoveries["steadypod"])
        wait_for(lambda: not installed.tainted_nodes(self.cluster.api))

    @contextmanager
    def long_dead_node(self) -> Iterator[str]:
        """Stock takes six minutes, whatever the moment, so it joins only this cut."""
        node = self.victim()
        with outages.cut(self.cluster, [node], list(outages.TWINS), self.chance) as recoveries:
            self.results["One node, in the same cut as stock"].append(recoveries["steadypod"])
            self.results["30 s tolerations only"].append(recoveries["tolerations"])
            self.results["Stock"].append(recoveries["stock"])
            yield node

    def print(self) -> None:
        def row(title: str, recoveries: list[Recovery]) -> list[str]:
            def spread(of: Callable[[Recovery], float]) -> str:
                return _spread(list(map(of, recoveries)))

            return [
                title,
                str(len(recoveries)),
                spread(lambda one: one.failing_ordinary),
                spread(lambda one: one.failing),
                str(sum(one.late_failures for one in recoveries)),
                spread(lambda one: one.replaced),
                f"{sum(one.protected for one in recoveries)} of {len(recoveries)}",
            ]

        head = ["Lost", "Cuts", "Requests fail for", "If no port is reused", "Late failures"]
        rows = (row(title, each) for title, each in self.results.items())
        report.table([*head, "Replacement ready", "Replacement got the sleep"], rows)


def _spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.1f} s" + (
        f", worst {max(seconds):.1f} s" if len(seconds) > 1 else ""
    )
