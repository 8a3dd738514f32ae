"""When the operator replaces a certificate."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from steadypod_operator.installation import pki
from steadypod_operator.installation.certificates import renewal_reason

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def issued(host="webhook", days_ago=0):
    return pki.issue([x509.DNSName(host)], NOW - timedelta(days=days_ago)).files()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (issued(), None),
        (issued(days_ago=240), None),
        (issued(days_ago=250), "two thirds of its life have passed"),
        ({}, "there is none"),
        (issued(host="elsewhere"), "it does not match its key or its Service"),
        (issued() | {"tls.key": issued()["tls.key"]}, "it does not match its key or its Service"),
        (issued() | {"ca.crt": issued()["ca.crt"]}, "its Secret is damaged"),
        (issued() | {"tls.crt": b""}, "its Secret is damaged"),
    ],
)
def test_a_certificate_is_replaced_when_it_is_old_or_wrong(files, reason):
    assert renewal_reason(files, "webhook", NOW) == reason
