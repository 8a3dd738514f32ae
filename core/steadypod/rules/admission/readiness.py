"""Point the readiness probe where the settings say, or add one."""

from steadypod.kube.objects import Json, dig, quoted
from steadypod.kube.pods import port_number
from steadypod.model.context import Context
from steadypod.rules.admission.containers import DEFAULT_CONTAINER, declares_port, find_app
from steadypod.rules.admission.draft import Draft
from steadypod.rules.admission.probes import (
    PROBE_DEFAULTS,
    has_proxy,
    is_rewritten,
    is_rewritten_after_us,
)

RULE = "readiness"
_HANDLERS = ("httpGet", "tcpSocket", "grpc", "exec")


class _CannotError(Exception):
    """Why the probe stays as it is, and the fix."""


def apply(draft: Draft, context: Context) -> None:
    path, port = context.settings.readiness_path, context.settings.readiness_port
    if path is None and port is None:
        return
    app = find_app(draft.pod, port)
    if not app.is_evident:  # Probing the wrong container keeps the pod from ever being ready.
        fix = f"set readiness-port to a port that it declares, or annotate the pod with {DEFAULT_CONTAINER}"
        draft.skip(RULE, "it is not evident which container is the app", fix, asked=True)
        return
    container = draft.containers[app.position]
    field, name = container.at("readinessProbe"), quoted(container.holder["name"])
    if is_rewritten_after_us(draft, field):
        draft.skip(RULE, f"the readiness probe of container {name} was set, and has been rewritten since")
        return
    try:
        if is_rewritten(draft, field):
            raise _CannotError("a mesh has rewritten it", "change it in the manifest")
        handler = (
            _http_handler(container.holder, path, port) if path else _port_handler(container.holder, port)
        )
        if has_proxy(draft, "istio-proxy") and not handler.keys() <= (field.value or {}).keys():
            raise _CannotError(
                "Istio is already injected and would not route a new one", "add it in the manifest"
            )
    except _CannotError as cannot:
        cause, fix = cannot.args
        draft.skip(RULE, f"the readiness probe of container {name} is not set: {cause}", fix, asked=True)
        return
    rest = {key: value for key, value in (field.value or PROBE_DEFAULTS).items() if key not in _HANDLERS}
    target = path or f"port {port}"
    draft.set(RULE, field, handler | rest, f"takes traffic only while {target} answers")


def _http_handler(container: Json, path: str, port: int | str | None) -> Json:
    existing = dig(container, "readinessProbe", "httpGet")
    liveness = dig(container, "livenessProbe", "httpGet") or {}
    port = _usable(container, port or dig(existing, "port") or _evident_port(container))
    # A new probe speaks to the port as the liveness probe does.
    model = existing or (
        liveness if _same_port(container, liveness.get("port"), port) else {"scheme": "HTTP"}
    )
    return {"httpGet": model | {"path": path, "port": port}}


def _port_handler(container: Json, port: int | str | None) -> Json:
    probe = container.get("readinessProbe") or {"tcpSocket": {}}
    port = _usable(container, port)
    kind = next((kind for kind in ("httpGet", "tcpSocket", "grpc") if probe.get(kind) is not None), None)
    if kind is None:
        raise _CannotError("it runs a command, which has no port", "set readiness-path too")
    return {kind: probe[kind] | {"port": port_number(container, port) if kind == "grpc" else port}}


def _evident_port(container: Json) -> int | str | None:
    ports = [each for each in container.get("ports") or () if each.get("protocol", "TCP") == "TCP"]
    port: int | str | None = (
        dig(container, "readinessProbe", "tcpSocket", "port")
        or dig(container, "livenessProbe", "httpGet", "port")
        or (ports[0].get("containerPort") if len(ports) == 1 else None)
    )
    return port


def _usable(container: Json, port: int | str | None) -> int | str:
    if port is None:
        raise _CannotError("its port is not evident", "set readiness-port")
    if isinstance(port, str) and not declares_port(container, port):
        raise _CannotError(f"it has no port named {quoted(port)}", "set readiness-port to one that it has")
    return port


def _same_port(container: Json, one: int | str | None, other: int | str) -> bool:
    return one == other or port_number(container, one) == (port_number(container, other) or other)
