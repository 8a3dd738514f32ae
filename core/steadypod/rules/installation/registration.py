"""The parts of the webhook registrations that the operator owns: the CA bundle and the eviction path.

The chart leaves both out, so applying it again never resets them.
"""

import base64
import re

from steadypod.kube.objects import Json, dig, format_time, parse_time
from steadypod.model.decisions import Patch

EVICTION_PATH = "/evict/"
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_REMARK = re.compile(r"^# reconnected (.*)\n", re.MULTILINE)


def certificates_in(pem: str) -> list[str]:
    return _CERTIFICATE.findall(pem)


def trusted_by(registration: Json) -> list[str]:
    return [each for webhook in _webhooks(registration) for each in certificates_in(_bundle(webhook))]


def eviction_secret(registration: Json) -> str | None:
    """The secret by which the eviction route knows the API server."""
    paths = [dig(webhook, "clientConfig", "service", "path") or "" for webhook in _webhooks(registration)]
    secrets = (path.removeprefix(EVICTION_PATH) for path in paths if path.startswith(EVICTION_PATH))
    return next(filter(None, secrets), None)


def mend(registration: Json, authorities: list[str], spare_secret: str) -> Patch | None:
    """The patch, if any is needed, that sets the bundle and gives the eviction route a secret."""
    webhooks = []
    for webhook in _webhooks(registration):
        remarks = "".join(each[0] for each in _REMARK.finditer(_bundle(webhook)))
        mended = _with_bundle(webhook, remarks + "".join(f"{each}\n" for each in authorities))
        service = dig(webhook, "clientConfig", "service")
        if service and registration["kind"] == "ValidatingWebhookConfiguration":
            path = EVICTION_PATH + (eviction_secret(registration) or spare_secret)
            mended["clientConfig"]["service"] = service | {"path": path}
        webhooks.append(mended)
    return None if webhooks == _webhooks(registration) else Patch(registration, {"webhooks": webhooks})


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
