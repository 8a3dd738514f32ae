"""A node's loss under clients whose connections outlive a request."""

import time
from collections.abc import Mapping

from lab import images, manifests, workloads
from lab.api import Api
from lab.cluster import NODES, Cluster
from lab.scenarios.node_loss import node_of
from lab.wait import wait_for
from lab.workloads import name_of

CLIENTS = {
    "grpc": "A gRPC channel",
    "pool": "A pooled HTTP client",
    "same-port": "A client that reuses its port",
}
_GRPC_PORT = 9000


def last_failures(
    cluster: Cluster, api: Api, twins: Mapping[str, Mapping[str, str]], node: str, seconds: float
) -> dict[str, dict[str, float]]:
    """Cut the node. By twin and client: when its last failed request ended, in seconds from the cut.

    `twins` gives each one's annotations. A client that never failed is left out.
    """
    observer = next(each for each in NODES if each != node)
    clients = {name: _start(api, name, annotations, node, observer) for name, annotations in twins.items()}
    for pod in clients.values():
        wait_for(lambda pod=pod: "ready" in api.logs(pod), 90, "the clients", interval=0.5)  # type: ignore[misc]
    with cluster.isolated(node):
        cut_at = time.time()
        time.sleep(seconds)
        logs = {name: api.logs(pod) for name, pod in clients.items()}
    failures = {name: [line.split() for line in log.splitlines()] for name, log in logs.items()}
    return {
        name: {each[0]: float(each[2]) - cut_at for each in lines if each[0] in CLIENTS}
        for name, lines in failures.items()
    }


def _start(api: Api, name: str, annotations: Mapping[str, str], node: str, observer: str) -> str:
    program = {"name": "grpc", "image": images.CONNECTIONS, "imagePullPolicy": "Never"}
    server = program | {"readinessProbe": {"tcpSocket": {"port": _GRPC_PORT}, "periodSeconds": 1}}
    pod_spec = {"containers": [manifests.container(), server], "terminationGracePeriodSeconds": 1}
    others = [each for each in NODES if each != node][:2]
    manifest = manifests.deployment(
        name, replicas=3, annotations=annotations, nodes=[node, *others], spread=True, pod_spec=pod_spec
    )
    assert node in map(node_of, workloads.deploy(api, manifest)), f"{name} has no pod on {node}"
    ports = [{"name": f"port-{port}", "port": port} for port in (manifests.PORT, _GRPC_PORT)]
    service = api.patch("Service", name, {"spec": {"ports": ports}})
    client = program | {"args": [service["spec"]["clusterIP"]], "resources": {"requests": {"cpu": "100m"}}}
    pod = manifests.pod(
        containers=[client], nodeName=observer, restartPolicy="Never", terminationGracePeriodSeconds=1
    )
    return name_of(api.create(pod))
