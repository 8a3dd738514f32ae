"""From the arguments to the output."""

import time

from steadypod.cluster import installation
from steadypod.kube.objects import Json, dig, uid_of
from steadypod_cli.cluster import Cluster, with_cluster
from steadypod_cli.options import Scope
from steadypod_cli.status import text
from steadypod_cli.status.summary import summarise
from steadypod_cli.terminal import complain, print_json

_LATEST_EVENTS = 5
_WITHOUT = {
    installation.WEBHOOK: "new pods are admitted unprotected, and no eviction is held",
    installation.OPERATOR: "nothing is handed over or cleaned up",
}


def run(scope: Scope, reference: str | None, *, as_json: bool) -> None:
    async def work(cluster: Cluster) -> None:
        workloads = await cluster.workloads([] if reference is None else [reference])
        sources = {source.key: source for source in (await cluster.inventory(workloads)).sources}
        summaries = [
            summarise(cluster, source, snapshot, time.time())
            for snapshot in await cluster.snapshots(workloads)
            if (source := sources.get(snapshot.workload.key))
        ]
        events = await _events(cluster, workloads[0]) if reference else []
        warnings = await _installation_warnings(cluster)
        if as_json:
            print_json({"workloads": summaries, "events": events, "warnings": warnings})
            return
        if reference and summaries:
            text.show_one(summaries[0], events, time.time())
        else:
            text.show_overview(summaries, with_namespace=scope.all_namespaces)
        for warning in warnings:
            complain(warning, "warning")

    with_cluster(scope, work)


async def _installation_warnings(cluster: Cluster) -> list[str]:
    home = cluster.scope.installed_in
    if cluster.installed is None:
        return [f"you may not read namespace {home}, so the chart's defaults and pause are not counted"]
    if not cluster.installed:
        return [f"steadypod is not installed in namespace {home}; see --installed-in"]
    warnings = ["steadypod is paused"] if cluster.config.paused else []
    for name, consequence in _WITHOUT.items():
        deployment = await cluster.own("Deployment", name)
        if deployment and not dig(deployment, "status", "readyReplicas"):
            warnings.append(f"{name} has no ready pod, so {consequence}")
    return warnings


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
