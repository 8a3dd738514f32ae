"""Losing a node, and what must be true once it is back."""

from collections.abc import Sequence

from lab import installed, workloads
from lab.api import Api, Object
from lab.cluster import NODES
from lab.lifecycle import NAMESPACE
from lab.scenarios.drains import only_on
from lab.shell import LabError
from lab.wait import wait_for
from lab.workloads import name_of

ACTIONS = ("NodeSilent", "PodMarkedNotReady", "OwnPodsMarkedNotReady", "HandoverStarted")


def node_of(pod: Object) -> str:
    return str(pod["spec"]["nodeName"])


def node_without_leader(api: Api, *, avoid: Sequence[str] = ()) -> str:
    return next(node for node in NODES if node not in (node_of(installed.leader(api)), *avoid))


def gather_leader_and_webhook(api: Api) -> str:
    """A node that hosts both the leader and a webhook replica."""
    for _ in range(10):
        installed.wait_until_on_guard(api)
        leader, hosts = installed.leader(api), set(map(node_of, installed.own_pods(api, "webhook")))
        if node_of(leader) in hosts:
            return node_of(leader)
        with only_on(api, *hosts):  # The scheduler would prefer an empty node.
            api.within(NAMESPACE).delete("Pod", name_of(leader))
            installed.wait_until_on_guard(api)
    raise LabError("The leader never shared a node with a webhook.")


def wait_for_renewal(api: Api, node: str) -> None:
    def renewal() -> str:
        return str(api.within("kube-node-lease").get("Lease", node)["spec"]["renewTime"])

    last = renewal()
    wait_for(lambda: renewal() != last, 30, f"{node} to renew its lease", interval=0.05)


def replacement(api: Api, name: str, old: Sequence[Object], timeout: float = 60) -> Object:
    def found() -> Object | None:
        fresh = (pod for pod in workloads.ready_pods(api, name) if name_of(pod) not in map(name_of, old))
        return next(fresh, None)

    return wait_for(found, timeout, f"a replacement for {name}")


def wait_until_settled(api: Api, name: str, timeout: float = 120) -> None:
    """No taint, no mark, and exactly the pods that the Deployment asks for, all ready."""

    def settled() -> bool:
        pods, wanted = workloads.pods(api, name), api.get("Deployment", name)["spec"]["replicas"]
        assert not installed.tainted_nodes(api), "a node is tainted"
        assert not installed.marked_pods(api), "a pod is marked"
        assert len(pods) == len(workloads.ready_pods(api, name)) == wanted, f"pods: {[*map(name_of, pods)]}"
        return all(pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet" for pod in pods)

    wait_for(settled, timeout, f"{name} to settle", interval=0.25)


def actions(api: Api) -> set[str]:
    """The Events that show a failover, anywhere in the cluster."""
    events = api.within("").list("Event", fields="source=steadypod-operator")
    return {f"{name_of(event)}: {event['message']}" for event in events if event["reason"] in ACTIONS}
