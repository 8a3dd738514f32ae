"""Single outages under load, for the failover benchmark."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from lab import installed, manifests, workloads
from lab.api import Api, Object
from lab.cluster import NODES, Cluster
from lab.scenarios.node_loss import node_of
from lab.shell import say
from lab.survey import surveying, urls_of
from lab.traffic import Load
from lab.wait import wait_for
from lab.workloads import fresh_namespace, name_of
from steadypod.model.workloads import NODE_FAILURE_TAINTS
from steadypod_cli.load import Client, Report

_QUIET_SECONDS = 6
"""How long the load runs on after the last replacement is ready, to catch late failures."""
_SHORT = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}
    for key in NODE_FAILURE_TAINTS
]
TWINS: dict[str, Object] = {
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


@contextmanager
def cut(
    cluster: Cluster,
    nodes: Sequence[str],
    twins: Sequence[str],
    chance: random.Random,
    dead: Sequence[str] = (),
) -> Iterator[dict[str, Recovery]]:
    """Yields once each twin has replaced its pods. The nodes stay cut until the block ends."""
    observer = next(each for each in NODES if each not in (*nodes, *dead))
    with ExitStack() as faults:
        with fresh_namespace(cluster.api) as api, ExitStack() as stack:
            pods = {name: _deploy(api, name, nodes, dead) for name in twins}
            clients = [Client.UNIQUE_PORT, Client.NEW]
            loads = {
                name: stack.enter_context(
                    Load(api, workloads.service_url(api, name), observer, clients=clients)
                )
                for name in twins
            }
            time.sleep(chance.uniform(0, 2))
            cut_at = time.time()
            faults.enter_context(cluster.isolated(*nodes))
            replacements = _replacements(api, pods, len(nodes))
            time.sleep(_QUIET_SECONDS)
        recoveries = {name: _recovery(loads[name].report, cut_at, *replacements[name]) for name in twins}
        say(f"cut {', '.join(nodes)}: {recoveries}")
        yield recoveries


def blip(cluster: Cluster, node: str, seconds: float) -> float:
    """Cut the node for that long. Returns the time from its return until its pod is an endpoint again."""
    with fresh_namespace(cluster.api) as api:
        pod = next(name_of(each) for each in _deploy(api, "steadypod", [node]) if node_of(each) == node)
        with cluster.isolated(node):
            time.sleep(seconds)
            assert pod not in workloads.ready_endpoints(api, "steadypod")
        back = time.monotonic()
        wait_for(lambda: pod in workloads.ready_endpoints(api, "steadypod"), interval=0.05)
        return time.monotonic() - back


def crowded_node(cluster: Cluster, node: str, size: int) -> float:
    """Each Deployment has one pod there and one elsewhere. Returns when the last failed request was sent."""
    names = [f"app-{number}" for number in range(size)]
    with fresh_namespace(cluster.api) as api:
        for name in names:
            manifest = manifests.deployment(name, annotations=manifests.opted_in(), prefer=node)
            spec = manifest["spec"]["template"]["spec"]
            apart = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": "kubernetes.io/hostname"}
            spec["affinity"]["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
            spec["containers"] = [manifests.seldom_probed(spec["containers"][0])]
            api.create(manifest)
            api.create(manifests.service(name))
            time.sleep(0.6)
        for name in names:
            workloads.wait_for_rollout(api, name)
        assert sum(node_of(pod) == node for pod in api.list("Pod")) == size
        observer = next(each for each in NODES if each != node)
        with ExitStack() as faults, surveying(api, urls_of(api, *names), 3, observer) as survey:
            cut_at = time.time()
            faults.enter_context(cluster.isolated(node))
            time.sleep(10)
        return max(failure.time for failures in survey.failures.values() for failure in failures) - cut_at


def cost_of_an_agent(cluster: Cluster, seconds: int = 20) -> str:
    def cpu_seconds() -> float:
        return (
            int(cluster.run(NODES[0], "cut", "--delimiter= ", "--fields=1", f"/proc/{pid}/schedstat")) / 1e9
        )

    pid = cluster.run(NODES[0], "pgrep", "--full", "steadypod_agent").strip()
    before = cpu_seconds()
    time.sleep(seconds)
    peak = int(cluster.run(NODES[0], "grep", "VmHWM", f"/proc/{pid}/status").split()[1]) / 1024
    return f"{peak:.0f} MiB at its peak; {(cpu_seconds() - before) / seconds:.4f} of a core at rest"


def _deploy(api: Api, name: str, lost: Sequence[str], dead: Sequence[str] = ()) -> list[Object]:
    """One pod in three is on a node that will be lost."""
    nodes = [*lost, *[each for each in NODES if each not in (*lost, *dead)][: 2 * len(lost)]]
    options: Object = {"nodes": nodes, "spread": True, "args": ["--start-delay=1"]} | TWINS[name]
    pods = workloads.deploy(api, manifests.deployment(name, replicas=len(nodes), **options))
    assert set(lost) <= set(map(node_of, pods)), "a node that is to be lost has no pod"
    return pods


def _replacements(api: Api, old: dict[str, list[Object]], wanted: int) -> dict[str, tuple[float, Object]]:
    """For each twin, when the last of its new pods was first seen ready."""
    found: dict[str, tuple[float, Object]] = {}

    def all_found() -> bool:
        for name in old.keys() - found.keys():
            known = set(map(name_of, old[name]))
            if (
                len(new := [pod for pod in workloads.ready_pods(api, name) if name_of(pod) not in known])
                >= wanted
            ):
                found[name] = (time.time(), new[0])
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
