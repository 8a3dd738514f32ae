"""A hard topology spread that has become uneven.

The scheduler counts a released pod, so its replacement can go to a domain that is full once it has left.
Kubernetes checks a spread only when it places a pod, and never evens one out.
"""

from collections.abc import Iterator

from steadypod.kube.objects import Json, controller_uid, created_at, labels_of, name_of
from steadypod.kube.placement import fits
from steadypod.kube.pods import delete_command, node_name
from steadypod.kube.selectors import selects
from steadypod.model.snapshot import Snapshot
from steadypod_cli.terminal import Line

_DOMAINS_SHOWN = 12


def uneven(snapshot: Snapshot, nodes: list[Json]) -> Iterator[Line]:
    pods = snapshot.live_pods
    if len(set(map(controller_uid, pods))) != 1:  # A rollout or a handover is still moving them.
        return
    for constraint in pods[0]["spec"].get("topologySpreadConstraints") or ():
        if constraint["whenUnsatisfiable"] != "DoNotSchedule":
            continue
        key, selector = constraint["topologyKey"], constraint.get("labelSelector")
        domains = {name_of(node): labels_of(node)[key] for node in nodes if key in labels_of(node)}
        open_domains = {domains.get(name_of(node)) for node in nodes if fits(pods[0], node)}
        members: dict[str, list[Json]] = {each: [] for each in sorted(filter(None, open_domains))}
        for pod in pods:
            if (domain := domains.get(node_name(pod))) in members and selects(selector, labels_of(pod)):
                members[domain].append(pod)
        sizes = list(map(len, members.values()))
        if sizes and max(sizes) - min(sizes) > constraint["maxSkew"]:
            counts = [f"{len(each)} in {domain}" for domain, each in members.items()]
            shown = ", ".join(counts[:_DOMAINS_SHOWN]) + (", ..." if counts[_DOMAINS_SHOWN:] else "")
            fullest = max(members.values(), key=len)
            yield Line(
                f"The spread over {key} is uneven ({shown}), beyond its maxSkew of {constraint['maxSkew']}. "
                "Kubernetes does not even it out. To move a pod from the fullest, run:",
                delete_command(max(fullest, key=created_at)),
            )
