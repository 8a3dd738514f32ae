"""Which of a pod's containers is the app, and what the others are for. Names and images are only signs."""

import re
from typing import NamedTuple

from steadypod.kube.objects import Json, annotations_of, dig
from steadypod.rules.admission import record

DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
MESH_PROXIES = frozenset({"istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane"})

_PROXY = re.compile(r"proxy|envoy|pgbouncer|tunnel")
_HELPER = re.compile(r"exporter|metrics|reloader|fluent|promtail|filebeat|otel|statsd|sidecar")
_FOR_MONITORING = re.compile(r"metric|monitor|prom|telemetry|exporter|pprof")


class App(NamedTuple):
    position: int
    """In `spec.containers`."""
    is_evident: bool
    """False if it is only the best guess."""


def find_app(pod: Json, port: int | str | None = None) -> App:
    """`port` is one that the app is known to have."""
    containers: list[Json] = pod["spec"]["containers"]
    if len(containers) <= 1:
        return App(0, bool(containers))
    original = record.original_containers(pod)
    default = annotations_of(pod).get(DEFAULT_CONTAINER)

    def is_named(container: Json) -> tuple[bool, bool]:
        return port is not None and declares_port(container, port), container["name"] == default

    def evidence(container: Json) -> tuple[bool, ...]:
        ports = container.get("ports")
        return (
            container["name"] not in MESH_PROXIES,
            container["name"] in original,
            *is_named(container),
            not ports or for_users(ports),
            bool(container.get("readinessProbe") or ports or dig(container, "livenessProbe", "httpGet")),
        )

    def signs(position: int) -> tuple[bool, ...]:
        probe = containers[position].get("readinessProbe")
        return bool(dig(probe, "httpGet")), bool(probe), not is_proxy(containers[position])

    ranks = list(map(evidence, containers))
    best = max(ranks)
    likely = [position for position, rank in enumerate(ranks) if rank == best]
    rivals = [position for position, rank in enumerate(ranks) if rank[:2] == best[:2]]
    others = [position for position in rivals if not _HELPER.search(_identity(containers[position]))]
    # By custom the app comes first, has the probe, and is no proxy or exporter. The signs can disagree.
    if others and likely[0] not in others and not any(is_named(containers[likely[0]])):
        return App(max(others, key=ranks.__getitem__), False)
    if signs(likely[0]) == max(map(signs, likely)):
        return App(likely[0], True)
    return App(max(likely, key=lambda position: not is_proxy(containers[position])), False)


def is_proxy(container: Json) -> bool:
    return container["name"] in MESH_PROXIES or bool(_PROXY.search(_identity(container)))


def for_users(ports: list[Json]) -> bool:
    """Whether any of these ports, of a container or a Service, is for more than monitoring."""
    return any(not _FOR_MONITORING.search(port.get("name", "")) for port in ports)


def declares_port(container: Json, port: int | str) -> bool:
    return any(port in (each.get("name"), each.get("containerPort")) for each in container.get("ports") or ())


def _identity(container: Json) -> str:
    return f"{container['name']} {(container.get('image') or '').rpartition('/')[2]}"
