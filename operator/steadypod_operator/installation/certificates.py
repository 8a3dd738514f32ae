"""Keeps the webhook's certificate fresh, and the API server's trust in it unbroken."""

import base64
import secrets
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from prometheus_client import Gauge

from steadypod.cluster.api import Api
from steadypod.cluster.executor import Executor, WriteOutcome
from steadypod.cluster.installation import WEBHOOK, Installation
from steadypod.kube.objects import Json, Key, name_of
from steadypod.model.decisions import Create, Decision, Patch, Subject, decide
from steadypod.model.reasons import Reason
from steadypod.rules.installation import registration
from steadypod_operator.installation import pki

EXPIRY = Gauge("steadypod_certificate_expiry_timestamp_seconds", "When the webhook's certificate expires.")

RULE = "certificates"
SECRET = f"{WEBHOOK}-tls"
POLL_SECONDS = 2
# Kubelets take a minute or two to show a changed Secret to the pods that mount it.
_OVERLAP = timedelta(hours=1)


class Certificates:
    def __init__(self, api: Api, installation: Installation, executor: Executor, *, issue: bool) -> None:
        self._api = api
        self._installation = installation
        self._executor = executor
        self._issue = issue
        self._host = f"{WEBHOOK}.{installation.namespace}.svc"

    async def tend(self) -> None:
        # With no registration, either nothing is installed or it is being uninstalled.
        if not (registrations := await self._installation.registrations()):
            return
        now = datetime.now(UTC)
        secret = await self._api.get(Key("Secret", self._installation.namespace, SECRET))
        files = {name: base64.b64decode(text) for name, text in ((secret or {}).get("data") or {}).items()}
        if self._issue and (because := renewal_reason(files, self._host, now)):
            files = pki.issue([x509.DNSName(self._host)]).files()
            if await self._executor.run([self._store(secret, files, because)]) is not WriteOutcome.DONE:
                return
        if not files.get("ca.crt"):
            return
        certificate = x509.load_pem_x509_certificate(files["tls.crt"])
        EXPIRY.set(certificate.not_valid_after_utc.timestamp())
        authorities = registration.certificates_in(files["ca.crt"].decode())
        if now < certificate.not_valid_before_utc + pki.BACKDATING + _OVERLAP:
            authorities += [each for found in registrations for each in registration.trusted_by(found)]
        route_secret = registration.common_secret(registrations) or secrets.token_hex()
        patches = (registration.mend(each, sorted(set(authorities)), route_secret) for each in registrations)
        await self._executor.run(_mending(patch) for patch in patches if patch)

    def _store(self, secret: Json | None, files: dict[str, bytes], because: str) -> Decision:
        data = {"data": {name: base64.b64encode(content).decode() for name, content in files.items()}}
        new = {"kind": "Secret", "metadata": self._installation.metadata(SECRET), "type": "kubernetes.io/tls"}
        write = Patch(secret, data) if secret else Create(new | data)
        return decide(
            RULE, Reason.CERTIFICATE_ISSUED, "Issuing the webhook's certificate", None, write, why=because
        )


def renewal_reason(files: dict[str, bytes], host: str, now: datetime) -> str | None:
    if not files:
        return "there is none"
    try:
        certificate = x509.load_pem_x509_certificate(files["tls.crt"])
        certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(files["ca.crt"]))
        key = serialization.load_pem_private_key(files["tls.key"], None)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except KeyError, ValueError, TypeError, InvalidSignature, x509.ExtensionNotFound:
        return "its Secret is damaged"
    if key.public_key() != certificate.public_key() or host not in names.get_values_for_type(x509.DNSName):
        return "it does not match its key or its Service"
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return "two thirds of its life have passed" if now > start + (end - start) * 2 / 3 else None


def _mending(patch: Patch) -> Decision:
    message = f"Updating the client configuration of {patch.obj['kind']} {name_of(patch.obj)}"
    topic = patch.obj["metadata"]["resourceVersion"]
    return decide(RULE, Reason.REGISTRATION_MENDED, message, Subject.of(patch.obj), patch, topic=topic)
