"""Real `kubectl drain`s, and the workloads that suffer from them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from lab import manifests, traffic, workloads
from lab.api import Api, Object
from lab.cluster import NODES
from lab.traffic import Load
from steadypod_cli.load import Client

SLOW_START = "--start-delay=3"


def drain(api: Api, node: str, *options: str, selector: str = f"!{traffic.LABEL}", seconds: int = 120) -> str:
    arguments = ("--ignore-daemonsets", "--delete-emptydir-data", f"--pod-selector={selector}")
    return api.kubectl("drain", node, *arguments, f"--timeout={seconds}s", *options)


@contextmanager
def labelled(api: Api, node: str, labels: Mapping[str, str]) -> Iterator[None]:
    api.patch("Node", node, {"metadata": {"labels": dict(labels)}})
    try:
        yield
    finally:
        api.patch("Node", node, {"metadata": {"labels": dict.fromkeys(labels)}})


@contextmanager
def only_on(api: Api, *nodes: str) -> Iterator[None]:
    """Pods that are placed during the block go to these nodes."""
    others = [node for node in NODES if node not in nodes]
    for node in others:
        api.patch("Node", node, {"spec": {"unschedulable": True}})
    try:
        yield
    finally:
        for node in others:
            api.patch("Node", node, {"spec": {"unschedulable": None}})


def deploy_on(api: Api, nodes: Sequence[str], *deployments: Object) -> None:
    """Start Deployments on these nodes, without tying their later pods to them."""
    with only_on(api, *nodes):
        for deployment in deployments:
            api.apply(deployment, manifests.service(workloads.name_of(deployment)))
        for deployment in deployments:
            workloads.wait_for_rollout(api, workloads.name_of(deployment))


@contextmanager
def under_load(api: Api, *names: str, node: str = "") -> Iterator[Mapping[str, Load]]:
    """New connections to each Service, until the block has ended and the old pods have gone."""
    with ExitStack() as stack:
        urls = {name: workloads.service_url(api, name) for name in names}
        yield {
            name: stack.enter_context(Load(api, url, node, timeout=5, clients=[Client.NEW]))
            for name, url in urls.items()
        }
        for name in names:
            workloads.wait_for_old_pods(api, name)
