"""From the arguments to the output."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from steadypod.cluster import installation
from steadypod.kube.objects import Json, controller_of, key_of, name_of, quoted, uid_of
from steadypod.kube.pods import is_dead, node_name
from steadypod.model.snapshot import Snapshot
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.cluster import Cluster, with_cluster
from steadypod_cli.errors import UserError
from steadypod_cli.manifests.located import Unjudged
from steadypod_cli.options import Scope
from steadypod_cli.parallel import map_over_cores
from steadypod_cli.status import text
from steadypod_cli.status.coverage import SCENARIOS, Covered
from steadypod_cli.status.summary import Summary, summarise
from steadypod_cli.terminal import complain, print_json

_LATEST_EVENTS = 5
_WITHOUT = {
    installation.WEBHOOK: "new pods are admitted unprotected, and no eviction is held",
    installation.OPERATOR: "nothing is handed over or cleaned up",
}


class StatusRequest(NamedTuple):
    """The command line."""

    reference: str | None
    required: Sequence[str]
    only_uncovered: bool
    as_json: bool


class _Found(NamedTuple):
    cluster: Cluster
    workloads: list[tuple[PodSource, Snapshot]]
    unjudged: list[Unjudged]
    troubles: list[str]
    events: list[Json]
    bare_pods: list[str]


def run(scope: Scope, request: StatusRequest) -> int:
    required = _scenarios(request.required)
    kind, _, node = (request.reference or "").strip().partition("/")
    if kind.lower() not in ("node", "nodes", "no"):
        node = ""
    elif not scope.namespace:
        scope = replace(scope, all_namespaces=True)
    references = [request.reference] if request.reference is not None and not node else []

    found = with_cluster(scope, partial(_read, references, node))
    cluster, troubles, in_full = found.cluster, found.troubles, request.as_json or bool(references)

    def summary_of(pair: tuple[PodSource, Snapshot]) -> Summary:
        return summarise(cluster, *pair, time.time(), is_down=bool(troubles), in_full=in_full, node=node)

    summaries = map_over_cores(summary_of, found.workloads, least_each=100)
    in_question = required or (("drain",) if node else SCENARIOS)
    shown = [each for each in summaries if not request.only_uncovered or _has_gap(each, in_question)]
    warnings = [*troubles, *(f"{each.what} is left out: {each.why}" for each in found.unjudged)]
    if cluster.installed is None:
        home = scope.installed_in
        warnings.append(
            f"you may not read namespace {home}, so the chart's defaults and pause are not counted"
        )

    totals = _totals(summaries)
    if request.as_json:
        extra = {"node": node, "barePods": found.bare_pods} if node else {}
        print_json(
            {"workloads": shown, "totals": totals, "events": found.events, "warnings": warnings} | extra
        )
    else:
        if node:
            text.show_node(node, shown, found.bare_pods)
        elif references and shown:
            text.show_one(shown[0], found.events, time.time())
        else:
            text.show_overview(shown, totals, with_namespace=scope.all_namespaces)
        for warning in warnings:
            complain(warning, "warning")
    return int(
        bool(troubles or (found.bare_pods and "drain" in required))
        or any(_has_gap(each, required) for each in summaries)
    )


async def _read(references: Sequence[str], node: str, cluster: Cluster) -> _Found:
    inventory, troubles = await cluster.inventory(references, with_pods=True), await _troubles(cluster)
    pairs = zip(inventory.sources, await cluster.snapshots(inventory.sources), strict=True)
    if node and cluster.nodes and node not in map(name_of, cluster.nodes):
        raise UserError(f"there is no node {quoted(node)}")
    workloads = [pair for pair in pairs if not node or node in map(node_name, pair[1].all_pods)]
    events = await _events(cluster, inventory.sources[0].obj) if references and workloads else []
    bare_pods = await _bare_pods(cluster, node) if node else []
    return _Found(cluster, workloads, inventory.unjudged, troubles, events, bare_pods)


def _scenarios(options: Sequence[str]) -> list[str]:
    names = [name for option in options for name in option.lower().replace(",", " ").split()]
    if unknown := min(set(names) - {*SCENARIOS, "all"}, default=None):
        raise UserError(f"--require takes {', '.join(SCENARIOS)} or all, not {quoted(unknown)}")
    return list(SCENARIOS) if "all" in names else names


def _has_gap(summary: Summary, scenarios: Sequence[str]) -> bool:
    return any(summary.coverage[name].covered is not Covered.YES for name in scenarios)


def _totals(summaries: list[Summary]) -> dict[str, dict[str, int]]:
    return {
        name: {
            each.value: sum(summary.coverage[name].covered is each for summary in summaries)
            for each in Covered
        }
        for name in SCENARIOS
    }


async def _bare_pods(cluster: Cluster, node: str) -> list[str]:
    pods = (pod for pod in await cluster.all("Pod") if node_name(pod) == node and not is_dead(pod))
    return ["/".join(key_of(pod)[1:]) for pod in pods if not controller_of(pod)]


async def _troubles(cluster: Cluster) -> list[str]:
    """Why steadypod protects nothing just now."""
    if cluster.installed is False:
        return [f"steadypod is not installed in namespace {cluster.scope.installed_in}; see --installed-in"]
    troubles = ["steadypod is paused"] if cluster.config.paused else []
    troubles += filter(None, [cluster.unreachable_because])
    for name, consequence in _WITHOUT.items():
        if await cluster.is_down(name):
            troubles.append(f"{name} has no ready pod, so {consequence}")
    return troubles


async def _events(cluster: Cluster, workload: Json) -> list[Json]:
    events = await cluster.api.list(
        "Event", cluster.namespace, fields=f"involvedObject.uid={uid_of(workload)}"
    )
    ours: list[Json] = [
        {
            "time": each.get("lastTimestamp") or "",
            "reason": each.get("reason"),
            "message": each.get("message", ""),
        }
        for each in events
        if each.get("reportingComponent", "").startswith(installation.NAME)
    ]
    return sorted(ours, key=lambda each: each["time"])[-_LATEST_EVENTS:]
