"""What the webhook costs, beside OPA, a MutatingAdmissionPolicy and no webhook at all."""

import asyncio
import copy
import os
import random
import ssl
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

import aiohttp
import uvloop

from lab import installed, manifests, processes, tools
from lab.api import Api, Object
from lab.api_server import api_server
from lab.bench import bulk, chart, meters, peers, report, samples, wrk
from lab.bench.peers import Server
from lab.bench.report import scaled
from lab.paths import ROOT
from lab.processes import Process
from lab.shell import LabError, say
from lab.wait import wait_for
from lab.workloads import fresh_namespace

CHART = ROOT / "docs/images/webhook-throughput.svg"
_ROUNDS, _SECONDS = scaled(5), 2
_CREATIONS = scaled(1000, least=100)
_PODS = scaled(1000)
_OWNERS = scaled(50_000)
# Enough to fill the webhook's cache. Creating all the others would take minutes.
_REAL_OWNERS = scaled(5000)
_STARTS = scaled(5)
_LARGE_POD_VARIABLES = 755
_LOOKUPS = "steadypod_owner_lookups_total"
_BASELINE, _UNCACHED = "No webhook", "steadypod, owner not cached"


def main() -> None:
    tools.apt_install("wrk")
    report.conditions(peers.opa_version())
    with api_server() as api:
        with (
            _webhook(api) as (process, webhook),
            peers.opa("OPA", "policy.rego", meters.on_core(0)) as opa,
            peers.opa("OPA, lean", "lean-policy.rego", meters.on_core(0)) as lean,
        ):
            _throughput(api, process, webhook, opa, lean)
            _latency(api, process, webhook, opa)
            rows = [_start_up(api), *_many_owners(api, process, webhook), *_scale_up(api, process, webhook)]
        report.table(["One webhook replica", "Measured"], rows)


@contextmanager
def _webhook(api: Api) -> Iterator[tuple[Process, Server]]:
    with processes.running(api, "webhook", api.namespace, meters.on_core(0)) as process:
        url, ca = process.route("mutate"), process.directory / "ca.crt"
        yield process, Server("steadypod", process.popen.pid, url, ca)


def _cases(api: Api) -> dict[str, list[bytes]]:
    deployments = {
        "Typical pod": [samples.deployment("typical", samples.typical())],
        "Large pod": [samples.deployment("large", samples.typical(_LARGE_POD_VARIABLES))],
        "Not opted in": [samples.deployment("other", samples.typical(), annotations={})],
    }
    if folder := os.environ.get("STEADYPOD_TEST_MANIFESTS"):
        templates = enumerate(samples.templates_in(Path(folder)))
        deployments["Varied pods"] = [samples.deployment(f"varied-{n}", each) for n, each in templates]
        if not deployments["Varied pods"]:
            raise LabError(
                f"STEADYPOD_TEST_MANIFESTS names {folder}, which holds no workload in a .yaml file."
            )
    else:
        print("\nThe varied pods are left out: set STEADYPOD_TEST_MANIFESTS to a folder of manifests.")
    cases = {}
    for name, group in deployments.items():
        pods = [pod for each in group if (pod := samples.defaulted(api, each))]
        if len(pods) < len(group):
            print(f"\n{name}: {len(group) - len(pods)} are left out, as the API server finds them invalid.")
        cases[name] = list(map(samples.review, pods))
    return cases


def _throughput(api: Api, process: Process, webhook: Server, opa: Server, lean: Server) -> None:
    say("throughput")
    rows, bars = [], {}

    def gets_the_same(review: bytes) -> bool:
        ours, full, least = (peers.outcome(server.edit(review)) for server in (webhook, opa, lean))
        return bool(ours == full and ours["spec"] == least["spec"])

    for name, candidates in _cases(api).items():
        if not (reviews := list(filter(gets_the_same, candidates))):
            raise LabError(f"{name}: OPA's edits are not steadypod's; bring the policies up to date.")
        if len(reviews) < len(candidates):
            print(f"\n{name}: {len(candidates) - len(reviews)} are left out, as OPA's edits differ.")
        runs: dict[Server, list[wrk.Load]] = {webhook: [], opa: [], lean: []}
        for turn in range(_ROUNDS):
            for server in reversed(runs) if turn % 2 else runs:
                runs[server].append(wrk.saturate(server, reviews, _SECONDS))
        loads = {server.name: wrk.Load.median_of(each) for server, each in runs.items()}
        count = f"{len(reviews)}, median " if len(reviews) > 1 else ""
        bars[name] = {server: load.per_second for server, load in loads.items()}
        rows.append(
            [
                f"{name} ({count}{median(map(len, reviews)) / 1000:.1f} kB)",
                " / ".join(f"{load.per_second:,.0f}" for load in loads.values()),
                *(_ratio(runs[webhook], runs[peer]) for peer in (opa, lean)),
                " / ".join(f"{load.p99_ms:.1f}" for load in loads.values()),
                " / ".join(f"{load.cpu_microseconds:,.0f}" for load in loads.values()),
            ]
        )
    _check_nothing_was_waved_through(process)
    columns = [
        "Reviews a second",
        "Times OPA (range)",
        "Times lean OPA (range)",
        "p99, ms",
        "CPU a review, µs",
    ]
    report.table(["steadypod / OPA / lean OPA", *columns], rows)
    if report.SCALE == 1:
        CHART.parent.mkdir(parents=True, exist_ok=True)
        CHART.write_text(chart.bars("Admission reviews a second, on one core over TLS", bars))


def _ratio(ours: list[wrk.Load], theirs: list[wrk.Load]) -> str:
    ratios = [one.per_second / other.per_second for one, other in zip(ours, theirs, strict=True)]
    return f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def _latency(api: Api, process: Process, webhook: Server, opa: Server) -> None:
    """Create pods as dry runs, which leaves out the write to etcd and its noise."""
    say("latency through the API server")
    with ExitStack() as stack:
        paths: dict[str, tuple[Api, Object]] = {}
        servers = {opa.name: opa, webhook.name: webhook, _UNCACHED: webhook}
        for name in (_BASELINE, "MutatingAdmissionPolicy", *servers):
            inside = stack.enter_context(fresh_namespace(api))
            paths[name] = inside, samples.pod_of(inside, samples.deployment("typical", samples.typical()))
            if server := servers.get(name):
                stack.enter_context(processes.registered(inside, "bench", server.url, server.ca))
            elif name != _BASELINE:
                peers.bind_policy(inside)

        def create(name: str) -> Object:
            inside, pod = paths[name]
            if name == _UNCACHED:  # A new revision starts a new entry in the cache.
                pod["metadata"]["labels"]["controller-revision-hash"] = uuid.uuid4().hex
            return inside.create(pod, dry_run=True)

        wait_for(lambda: installed.is_protected(create(webhook.name)), what="the registration")
        wanted = peers.outcome(create(webhook.name))
        edited = paths.keys() - {_BASELINE}
        wait_for(lambda: all(peers.outcome(create(name)) == wanted for name in edited), 20, "equal edits")

        times: dict[str, list[float]] = {name: [] for name in paths}
        for _ in range(_CREATIONS):
            for name in random.sample(list(paths), len(paths)):
                began = time.perf_counter()
                pod = create(name)
                times[name].append((time.perf_counter() - began) * 1000)
                if name in edited and not installed.is_protected(pod):
                    raise LabError(f"{name}: a pod was admitted without its edits.")
    _check_nothing_was_waved_through(process)
    base = median(times[_BASELINE])
    report.table(
        ["Creating a typical pod", "Median, ms", "Added, ms", "p99, ms"],
        [
            [name, f"{median(ms):.2f}", f"{median(ms) - base:.2f}", f"{quantiles(ms, n=100)[-1]:.1f}"]
            for name, ms in times.items()
        ],
    )


def _start_up(api: Api) -> list[str]:
    seconds = []
    for _ in range(_STARTS):
        began = time.monotonic()
        with _webhook(api):
            seconds.append(time.monotonic() - began)
    return [f"From start to ready, slowest of {_STARTS}", f"{max(seconds):.1f} s"]


def _scale_up(api: Api, process: Process, webhook: Server) -> list[list[str]]:
    say(f"scaling to {_PODS:,} pods")
    inside = api.within("scale-up")
    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": inside.namespace}})
    with processes.registered(inside, "bench", webhook.url, webhook.ca):
        wait_for(lambda: installed.protects(inside))
        inside.create(samples.deployment("many", samples.typical()))
        before, began = process.metric(_LOOKUPS), time.monotonic()
        inside.patch("Deployment", "many", {"spec": {"replicas": _PODS}})
        wait_for(lambda: inside.get("Deployment", "many")["status"]["replicas"] == _PODS, 300)
        lookups, seconds = process.metric(_LOOKUPS) - before, time.monotonic() - began
    protected = sum(map(installed.is_protected, inside.list("Pod")))
    return [
        [
            f"Owner look-ups while one Deployment scales to {_PODS:,} pods",
            f"{lookups:.0f} in {seconds:.0f} s; {protected:,} pods protected",
        ],
        ["Peak memory, after that burst too", f"{meters.peak_memory_mib(webhook.pid):.0f} MiB"],
    ]


def _many_owners(api: Api, process: Process, webhook: Server) -> list[list[str]]:
    say(f"{_OWNERS:,} owners")
    manifest = samples.deployment("owned", samples.typical())
    pod = api.create(samples.pod_of(api, manifest), dry_run=True)

    def replica_set(name: str) -> Object:
        # Each has settings of its own, so that no two entries of a cache can share them.
        annotations = manifests.opted_in(keep_failed_seconds=name.rpartition("-")[2])
        return manifests.as_kind(
            "ReplicaSet", manifests.deployment(name, replicas=0, annotations=annotations)
        )

    names = [f"owner-{number}" for number in range(_OWNERS)]
    uids = [str(uuid.uuid4()) for _ in names[_REAL_OWNERS:]]
    uids += bulk.create(api, map(replica_set, names[-_REAL_OWNERS:]))
    owners = zip(names, uids, strict=True)

    async def work(http: aiohttp.ClientSession) -> None:
        own = copy.deepcopy(pod)
        for name, uid in owners:
            own["metadata"]["ownerReferences"][0].update(name=name, uid=uid)
            async with http.post(webhook.url, data=samples.review(own)) as response:
                await response.read()

    async def review_all() -> None:
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=webhook.ca))
        async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as http:
            await asyncio.gather(*(work(http) for _ in range(wrk.CONNECTIONS)))

    lookups, cpu = process.metric(_LOOKUPS), meters.cpu_seconds(webhook.pid)
    uvloop.run(review_all())
    lookups, cpu = process.metric(_LOOKUPS) - lookups, meters.cpu_seconds(webhook.pid) - cpu
    _check_nothing_was_waved_through(process)
    return [
        [f"Memory after looking up {lookups:,.0f} owners", f"{meters.memory_mib(webhook.pid):.0f} MiB"],
        ["CPU for a review with a look-up", f"{cpu / lookups * 1000:.2f} ms"],
    ]


def _check_nothing_was_waved_through(process: Process) -> None:
    """The webhook fails open, and failing is quicker than working."""
    for outcome in ("fault", "lookup-failed"):
        if count := process.metric("steadypod_admissions_total", outcome=outcome):
            raise LabError(f"{count:.0f} reviews ended as {outcome}: {process.log()[-1]}")
