"""The parts of the webhook registrations that the operator owns: the CA bundle and the secret paths.

The chart leaves both out, so applying it again never resets them.
"""

import base64
import re
from enum import StrEnum

from steadypod.kube.objects import Json, dig, format_time, parse_time
from steadypod.model.decisions import Patch


class Route(StrEnum):
    MUTATE = "mutate"
    MUTATE_LAST = "mutate-last"
    STATUS = "status"
    EVICT = "evict"
    DELETE = "delete"
    PING = "ping"


_ROUTES = {
    "pods.steadypod.dev": Route.MUTATE,
    "gated-pods.steadypod.dev": Route.MUTATE_LAST,
    "stopping-pods.steadypod.dev": Route.STATUS,
    "ping.steadypod.dev": Route.PING,
    "evictions.steadypod.dev": Route.EVICT,
    "deletions.steadypod.dev": Route.DELETE,
    "awaited-deletions.steadypod.dev": Route.DELETE,
}
_SECRET_PATH = re.compile(r"/[a-z-]+/([^/]+)")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_REMARK = re.compile(r"^# reconnected (.*)\n", re.MULTILINE)


def certificates_in(pem: str) -> list[str]:
    return _CERTIFICATE.findall(pem)


def trusted_by(registration: Json) -> list[str]:
    return [each for webhook in _webhooks(registration) for each in certificates_in(_bundle(webhook))]


def secrets_in(registration: Json) -> list[str]:
    """The secrets by which the webhook's routes know the API server."""
    paths = (dig(webhook, "clientConfig", "service", "path") or "" for webhook in _webhooks(registration))
    return [match[1] for path in paths if (match := _SECRET_PATH.fullmatch(path))]


def mend(registration: Json, authorities: list[str], secret: str) -> Patch | None:
    """The patch, if any is needed, that sets the bundle and gives each route the secret."""
    webhooks = []
    for webhook in _webhooks(registration):
        remarks = "".join(each[0] for each in _REMARK.finditer(_bundle(webhook)))
        mended = _with_bundle(webhook, remarks + "".join(f"{each}\n" for each in authorities))
        if (service := dig(webhook, "clientConfig", "service")) and (route := _ROUTES.get(webhook["name"])):
            mended["clientConfig"]["service"] = service | {"path": f"/{route}/{secret}"}
        webhooks.append(mended)
    return None if webhooks == _webhooks(registration) else Patch(registration, {"webhooks": webhooks})


def common_secret(registrations: list[Json]) -> str | None:
    """That of the eviction route. Removing it there gets every route a new one."""
    evictions = [
        each
        for found in registrations
        for each in _webhooks(found)
        if _ROUTES.get(each["name"]) is Route.EVICT
    ]
    return next(iter(secrets_in({"webhooks": evictions})), None)


def reconnect(registration: Json, now: float) -> Patch:
    """Make the API server open new connections to the webhook.

    It keeps one pool for each distinct client configuration, and would send the next reviews down idle
    connections to a dead replica. Text outside the PEM blocks makes the configuration a new one.
    """
    remark = f"# reconnected {format_time(now)}\n"
    webhooks = [
        _with_bundle(each, remark + _REMARK.sub("", _bundle(each))) for each in _webhooks(registration)
    ]
    return Patch(registration, {"webhooks": webhooks})


def reconnected_at(registration: Json) -> float:
    remarks = (text for webhook in _webhooks(registration) for text in _REMARK.findall(_bundle(webhook)))
    return max(map(parse_time, remarks), default=0)


def _webhooks(registration: Json) -> list[Json]:
    return registration.get("webhooks") or []


def _bundle(webhook: Json) -> str:
    return base64.b64decode(dig(webhook, "clientConfig", "caBundle") or "").decode(errors="replace")


def _with_bundle(webhook: Json, bundle: str) -> Json:
    config = {key: value for key, value in webhook["clientConfig"].items() if key != "caBundle"}
    # The API server drops an empty bundle, and cannot call a webhook whose bundle has no certificate.
    if certificates_in(bundle):
        config["caBundle"] = base64.b64encode(bundle.encode()).decode()
    return webhook | {"clientConfig": config}
