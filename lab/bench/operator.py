"""What the operator costs in the largest cluster that Kubernetes supports, and how soon it reacts there."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median
from unittest.mock import patch

from lab import manifests, processes
from lab.api import Api, Object
from lab.api_server import api_server
from lab.bench import bulk, meters, reactions, report, samples, writes
from lab.bench.fleet import Fleet
from lab.bench.report import scaled
from lab.processes import Process
from lab.shell import LabError, say
from lab.wait import wait_for
from lab.workloads import fresh_namespace, name_of
from steadypod.cluster.installation import NAME, POD_REGISTRATION, WEBHOOK
from steadypod.kube.objects import parse_time

_NODES = scaled(5000, least=100)
_DEPLOYMENTS = scaled(10_000)
_PODS = scaled(20_000)
_NAMESPACES = scaled(100)
_RECREATE_EVERY = 19
_IDLE_SECONDS = scaled(30, least=10)
_TRIALS = scaled(10, least=2)
# The control plane spends memory to save CPU, which is what limits the size on a small machine.
_GO_SETTINGS = {"GOGC": "400", "GOMEMLIMIT": "5GiB"}


def main() -> None:
    report.conditions()
    with ExitStack() as stack:
        with patch.dict(os.environ, _GO_SETTINGS):
            api = stack.enter_context(api_server())
        home = stack.enter_context(fresh_namespace(api))
        _install(home)
        _create_deployments(api)
        say(f"{_NODES:,} nodes")
        fleet = Fleet(api, _NODES)
        stack.enter_context(fleet.running())
        wait_for(lambda: _nodes_are_initialised(api, fleet), 120, "the node controller", interval=1)

        say("starting the operator")
        client, began = stack.enter_context(writes.counted(home)), time.monotonic()
        operator = stack.enter_context(processes.running(client, "operator", home.namespace))
        wait_for(lambda: _is_on_guard(operator), 300, "the operator to hear from every node", interval=1)
        rows = [["From start until it has a connection to every node", f"{time.monotonic() - began:.0f} s"]]
        _wait_until_caught_up(api, operator)
        rows += _idle(api, fleet, operator)
        rows += _unrelated_pods(api, operator)
        rows += _reactions(api, fleet)
        rows.append(
            ["Peak memory over the whole benchmark", _mib(meters.peak_memory_mib(operator.popen.pid))]
        )
        report.table([f"One operator, {_NODES:,} nodes, {_DEPLOYMENTS:,} Deployments", "Measured"], rows)


def _install(home: Api) -> None:
    """Enough of the chart for the operator to do all its chores. The registration matches no request."""
    webhook = {
        "name": "pods.lab.test",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"name": WEBHOOK, "namespace": home.namespace}},
        "sideEffects": "None",
    }
    home.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}},
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": POD_REGISTRATION.kind,
            "metadata": {"name": POD_REGISTRATION.name},
            "webhooks": [webhook],
        },
    )


def _create_deployments(api: Api) -> None:
    say(f"{_DEPLOYMENTS:,} Deployments")
    names = [f"team-{number}" for number in range(_NAMESPACES)]
    bulk.create(api, ({"kind": "Namespace", "metadata": {"name": name}} for name in names))

    def deployment(number: int) -> Object:
        manifest = samples.deployment(f"app-{number}", samples.typical())
        manifest["metadata"]["namespace"] = names[number % _NAMESPACES]
        if number % _RECREATE_EVERY == 0:
            manifest["spec"]["strategy"] = manifests.RECREATE
        return manifest

    bulk.create(api, map(deployment, range(_DEPLOYMENTS)))
    _wait_for_controllers(api)


def _wait_for_controllers(api: Api) -> None:
    """Until the controllers have made every ReplicaSet, and have stopped writing statuses."""
    latest = None

    def is_unchanged() -> bool:
        nonlocal latest
        text = api.request("GET", "/metrics").text
        before, latest = latest, [line for line in text.splitlines() if _counts_a_status_write(line)]
        return before == latest

    wait_for(is_unchanged, 600, "the controllers to finish", interval=2)


def _counts_a_status_write(line: str) -> bool:
    return line.startswith("apiserver_request_total") and 'group="apps"' in line and '"status"' in line


def _nodes_are_initialised(api: Api, fleet: Fleet) -> bool:
    return not any(api.get("Node", name)["spec"].get("taints") for name in fleet.names[-10:])


def _is_on_guard(operator: Process) -> bool:
    return bool(operator.metric("steadypod_leader")) and _nodes(operator, "connected") == _NODES


def _nodes(operator: Process, state: str) -> float:
    return operator.metric("steadypod_nodes", state=state)


def _wait_until_caught_up(api: Api, operator: Process) -> None:
    """Until the first listings are over. The slow pass over every workload goes on."""
    passes = "steadypod_reconciles_total"
    wait_for(lambda: operator.metric(passes) + operator.metric("steadypod_queue_depth") >= _DEPLOYMENTS, 300)
    wait_for(lambda: api.get(POD_REGISTRATION.kind, POD_REGISTRATION.name)["metadata"]["generation"] > 1)
    time.sleep(5)


def _idle(api: Api, fleet: Fleet, operator: Process) -> Iterator[list[str]]:
    say("at rest")

    def totals() -> list[float]:
        passes = operator.metric("steadypod_reconciles_total")
        return [time.monotonic(), fleet.renewals, passes, meters.cpu_seconds(operator.popen.pid)]

    written, before = writes.so_far(api), totals()
    time.sleep(_IDLE_SECONDS)
    seconds, renewals, passes, cpu = (now - then for now, then in zip(totals(), before, strict=True))
    if not written[writes.OTHER]:
        raise LabError("The operator's certificate was not counted as a write, so the count proves nothing.")
    leases, others = (count - written[schema] for schema, count in writes.so_far(api).items())
    yield ["Lease renewals by nodes", f"{renewals / seconds:,.0f} a second"]
    yield ["Routine passes over workloads meanwhile", f"{passes / seconds:.0f} a second"]
    yield ["CPU", f"{cpu / seconds:.2f} of a core"]
    yield [f"Writes in {seconds:.0f} s", f"{leases:.0f} to its Lease, {others:.0f} others"]


def _unrelated_pods(api: Api, operator: Process) -> Iterator[list[str]]:
    say(f"{_PODS:,} pods")
    written, before = writes.so_far(api), meters.memory_mib(operator.popen.pid)
    bulk.create(api, (manifests.pod(automountServiceAccountToken=False) for _ in range(_PODS)))
    after = meters.memory_mib(operator.popen.pid)
    yield [f"Memory before and after {_PODS:,} unrelated pods", f"{_mib(before)}, {_mib(after)}"]
    # The burst saturates the API server and delays leases, which must not pass for silent nodes.
    others = writes.so_far(api)[writes.OTHER] - written[writes.OTHER]
    yield ["Writes meanwhile, other than to its Lease", f"{others:.0f}"]


def _reactions(api: Api, fleet: Fleet) -> Iterator[list[str]]:
    say("reactions")
    nodes = _evenly_out_of_step(api, fleet.names[1:])
    yield ["Stuck Recreate rollout: new pod after", _spread(reactions.stuck_rollouts(api, nodes))]
    unready, replaced = reactions.silent_nodes(api, fleet, nodes)
    yield ["Silent node: its pod is not ready after", _spread(unready)]
    yield ["Silent node: a replacement is created after", _spread(replaced)]


def _evenly_out_of_step(api: Api, names: list[str]) -> list[str]:
    """Nodes whose renewals are spread over the interval, so that luck does not decide the median."""
    leases = api.within("kube-node-lease").list("Lease")
    renewed = {name_of(lease): parse_time(lease["spec"]["renewTime"]) for lease in leases}
    return sorted(names, key=renewed.__getitem__)[:: len(names) // _TRIALS][:_TRIALS]


def _spread(seconds: list[float]) -> str:
    if missed := _TRIALS - len(seconds):
        times = ", ".join(f"{each:.1f} s" for each in seconds) or "none"
        return f"**{missed} of {_TRIALS} not within {reactions.DEADLINE_SECONDS} s**; the others: {times}"
    return f"median {median(seconds):.2f} s, worst {max(seconds):.2f} s, of {_TRIALS}"


def _mib(amount: float) -> str:
    return f"{amount:.1f} MiB"
