"""The time to recover from the loss of a node, beside stock and tolerations-only twins."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from lab import installed, lifecycle, manifests, workloads
from lab.api import Api, Object
from lab.bench import report
from lab.cluster import NODES, Cluster
from lab.scenarios import node_loss
from lab.scenarios.node_loss import node_of
from lab.shell import say
from lab.traffic import Load
from lab.wait import wait_for
from lab.workloads import name_of
from steadypod.kube.objects import parse_time
from steadypod.model.workloads import NODE_FAILURE_TAINTS
from steadypod_cli.load import Client, Report

_LEASE_INTERVAL = 10.2
_QUIET_SECONDS = 8
"""How long the load runs on after the last replacement is ready, to catch late failures."""
_SHORT = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}
    for key in NODE_FAILURE_TAINTS
]
_TWINS: dict[str, Object] = {
    "steadypod": {"annotations": manifests.opted_in()},
    "tolerations": {"pod_spec": {"tolerations": _SHORT}},
    "stock": {},
}


@dataclass(frozen=True)
class Recovery:
    """In seconds from the cut."""

    failing: float
    failing_ordinary: float
    late_failures: int
    """Of the ordinary client, more than a second after the other's last."""
    replaced: float
    protected: bool


def main() -> None:
    chance = random.Random(0)
    cuts = report.scaled(20)
    # One at a random point of each twentieth of the lease, so that luck cannot flatter the median.
    phases = [(slot + chance.random()) / cuts * _LEASE_INTERVAL for slot in range(cuts)]
    chance.shuffle(phases)
    results: dict[str, list[Recovery]] = {
        name: [] for name in ("steadypod", "leader", "tolerations", "stock")
    }
    with lifecycle.session() as cluster:
        try:
            for number, phase in enumerate(phases):
                installed.wait_until_on_guard(cluster.api)
                leading = node_of(installed.leader(cluster.api))
                node = [each for each in NODES if each != leading][number % 2]
                # Stock takes six minutes, and its time hardly depends on the moment, so it joins one cut.
                twins = list(_TWINS) if number == cuts - 1 else ["steadypod"]
                for name, recovery in _cut(cluster, node, phase, twins).items():
                    results[name].append(recovery)
            for phase in (0.3, 5, 9.5)[: report.scaled(3)]:
                node = node_loss.gather_leader_and_webhook(cluster.api)
                results["leader"].append(_cut(cluster, node, phase, ["steadypod"])["steadypod"])
        finally:
            cluster.recover()
    _print(results)


def _cut(cluster: Cluster, node: str, phase: float, twins: Sequence[str]) -> dict[str, Recovery]:
    observer = next(each for each in NODES if each != node)
    with workloads.fresh_namespace(cluster.api) as api, ExitStack() as faults:
        pods = {
            name: workloads.deploy(
                api,
                manifests.deployment(name, replicas=3, spread=True, args=["--start-delay=1"], **_TWINS[name]),
            )
            for name in twins
        }
        assert all(set(map(node_of, each)) == set(NODES) for each in pods.values()), "one pod on each node"
        with ExitStack() as stack:
            clients = [Client.UNIQUE_PORT, Client.NEW]
            loads = {
                name: stack.enter_context(
                    Load(api, workloads.service_url(api, name), observer, clients=clients)
                )
                for name in twins
            }
            _wait_for_phase(api, node, phase)
            faults.enter_context(cluster.isolated(node))
            cut_at = time.time()
            replacements = _replacements(api, pods)
            time.sleep(_QUIET_SECONDS)
    recoveries = {name: _recovery(loads[name].report, cut_at, *replacements[name]) for name in twins}
    say(f"cut {node} {phase:.1f} s into its lease: {recoveries}")
    cluster.wait_until_healthy()
    # A kubelet that has just come back renews late once more, which would make the next cut a double fault.
    node_loss.wait_for_renewal(cluster.api, node)
    return recoveries


def _wait_for_phase(api: Api, node: str, phase: float) -> None:
    def due() -> bool:
        renewed = parse_time(api.within("kube-node-lease").get("Lease", node)["spec"]["renewTime"])
        return 0 <= time.time() - renewed - min(phase, 9.9) < 0.1

    wait_for(due, what="the point of the lease", interval=0.03)


def _replacements(api: Api, old: dict[str, list[Object]]) -> dict[str, tuple[float, Object]]:
    """For each twin, when a new pod was first seen ready."""
    found: dict[str, tuple[float, Object]] = {}

    def all_found() -> bool:
        for name in old.keys() - found.keys():
            for pod in workloads.ready_pods(api, name):
                if name_of(pod) not in map(name_of, old[name]):
                    found[name] = (time.time(), pod)
        return len(found) == len(old)

    wait_for(all_found, 480, "the replacements", interval=0.2)
    return found


def _recovery(load: Report, cut_at: float, replaced_at: float, replacement: Object) -> Recovery:
    unique, ordinary = (
        [failure.time - cut_at for failure in load.failures if failure.client is client]
        for client in (Client.UNIQUE_PORT, Client.NEW)
    )
    protected = installed.is_protected(replacement) and installed.toleration_seconds(replacement) == {30}
    late = sum(seconds > max(unique) + 1 for seconds in ordinary)
    return Recovery(max(unique), max(ordinary), late, replaced_at - cut_at, protected)


def _print(results: dict[str, list[Recovery]]) -> None:
    def spread(recoveries: list[Recovery], of: Callable[[Recovery], float]) -> str:
        values = sorted(map(of, recoveries))
        return f"{statistics.median(values):.1f} s" + (
            f", worst {values[-1]:.1f} s" if len(values) > 1 else ""
        )

    titles = {
        "leader": "steadypod, losing its leader and a webhook too",
        "tolerations": "30 s tolerations only",
    }
    report.conditions()
    report.table(
        [
            "Twin",
            "Cuts",
            "Requests fail for",
            "For an ordinary client",
            "Its late failures",
            "Replacement ready",
            "Replacement got the sleep",
        ],
        (
            [
                titles.get(name, name),
                str(len(each)),
                spread(each, lambda one: one.failing),
                spread(each, lambda one: one.failing_ordinary),
                str(sum(one.late_failures for one in each)),
                spread(each, lambda one: one.replaced),
                f"{sum(one.protected for one in each)} of {len(each)}",
            ]
            for name, each in results.items()
        ),
    )
