"""Makes a server certificate and its own CA. The CA's key is thrown away, so it can sign nothing else."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LIFETIME = timedelta(days=365)
BACKDATING = timedelta(hours=1)
"""For API servers whose clocks run behind ours."""

_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


class Issued(NamedTuple):
    ca: bytes
    certificate: bytes
    key: bytes

    def files(self) -> dict[str, bytes]:
        """By the names that they have in a TLS Secret."""
        return {"ca.crt": self.ca, "tls.crt": self.certificate, "tls.key": self.key}


def issue(names: list[x509.GeneralName], now: datetime | None = None) -> Issued:
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    start = (now or datetime.now(UTC)) - BACKDATING
    ca_name = x509.Name.from_rfc4514_string("CN=steadypod-ca")

    def sign(name: x509.Name, subject: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        builder = (
            x509.CertificateBuilder(ca_name, name, subject.public_key(), x509.random_serial_number())
            .not_valid_before(start)
            .not_valid_after(start + LIFETIME)
        )
        # The key identifiers tell apart the CAs of one bundle, which share a name.
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(subject.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    return Issued(
        sign(ca_name, ca_key, x509.BasicConstraints(ca=True, path_length=0), _SIGNS_CERTIFICATES),
        sign(x509.Name.from_rfc4514_string("CN=steadypod"), key, x509.SubjectAlternativeName(names)),
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        ),
    )
