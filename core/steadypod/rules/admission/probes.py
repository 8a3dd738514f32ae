"""What the two readiness rules share."""

import re

from steadypod.kube.objects import Json, dig
from steadypod.rules.admission.containers import MESH_PROXIES
from steadypod.rules.admission.draft import Draft, Field

PROBE_DEFAULTS = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}

_KUMA_PATH = re.compile(r"/(?:tcp/|grpc/)?[0-9]+(?:/|$)")
_CONSUL_PORTS = range(20400, 20500)


def app_containers(draft: Draft) -> list[Field]:
    return [each for each in draft.containers if each.holder["name"] not in MESH_PROXIES]


def timing(probe: Json, name: str) -> int:
    return probe.get(name) or PROBE_DEFAULTS[name]


def has_proxy(draft: Draft, name: str) -> bool:
    # The image "auto" marks a user's overrides for a proxy that is yet to be injected.
    return any(
        each.holder["name"] == name and each.holder.get("image") != "auto"
        for each in draft.containers + draft.sidecars
    )


def is_rewritten(draft: Draft, probe: Field) -> bool:
    """Whether a mesh has pointed the probe at its proxy."""
    path, port = dig(probe.value, "httpGet", "path") or "", dig(probe.value, "httpGet", "port")
    return (
        path.startswith("/app-health/")
        or (_KUMA_PATH.match(path) is not None and has_proxy(draft, "kuma-sidecar"))
        or (port in _CONSUL_PORTS and has_proxy(draft, "consul-dataplane"))
        or is_rewritten_after_us(draft, probe)
    )


def is_rewritten_after_us(draft: Draft, probe: Field) -> bool:
    # With no other container to serve the probe, the record is a stale copy.
    return draft.altered_since(probe) and len(draft.containers + draft.sidecars) > 1
