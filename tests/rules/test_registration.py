"""The operator keeps the CA bundle and the secret paths right, and nothing else."""

import base64

import pytest

from steadypod.rules.installation.registration import common_secret, mend, reconnect, trusted_by
from tests.rules.builders import NOW, merged

OLD, NEW = (f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----" for body in ("b2xk", "bmV3"))


def registration(kind="Validating", path=None, *authorities):
    bundle = base64.b64encode("".join(f"{each}\n" for each in authorities).encode()).decode()
    config = merged({}, {"service": {"name": "steadypod", "path": path}, "caBundle": bundle or None})
    name = "evictions.steadypod.dev" if kind == "Validating" else "pods.steadypod.dev"
    return {
        "kind": f"{kind}WebhookConfiguration",
        "webhooks": [{"name": name, "timeoutSeconds": 2, "clientConfig": config}],
    }


def after(patch):
    return merged(patch.obj, patch.changes)


@pytest.mark.parametrize("path", [None, "/evict", "/evict/"])
def test_a_fresh_registration_gets_the_bundle_and_a_secret(path):
    fresh = registration(path=path)
    assert common_secret([fresh]) is None
    mended = after(mend(fresh, [NEW], "spare"))
    assert mended == registration("Validating", "/evict/spare", NEW)
    assert common_secret([mended]) == "spare"


@pytest.mark.parametrize(("kind", "path"), [("Validating", "/evict/first"), ("Mutating", "/mutate/first")])
def test_rotation_changes_only_the_bundle(kind, path):
    mended = after(mend(registration(kind, path, OLD), [OLD, NEW], "first"))
    assert mended == registration(kind, path, OLD, NEW)


@pytest.mark.parametrize("authorities", [[], [OLD], [OLD, NEW]])
def test_a_correct_registration_is_not_written(authorities):
    assert mend(registration("Validating", "/evict/first", *authorities), authorities, "first") is None


def test_reconnecting_makes_a_new_configuration_that_trusts_the_same_and_is_not_mended_back():
    original = registration("Mutating", "/mutate/first", OLD)
    once = after(reconnect(original, NOW))
    twice = after(reconnect(once, NOW + 1))
    assert original != once != twice
    assert twice == after(reconnect(original, NOW + 1))
    assert trusted_by(twice) == [OLD]
    assert mend(twice, [OLD], "first") is None


def test_reconnecting_never_makes_a_bundle_without_a_certificate():
    assert after(reconnect(registration(), NOW)) == registration()


def test_an_upgrade_gives_the_open_route_the_secret_that_evictions_already_have():
    found = [registration("Mutating", "/mutate", OLD), registration("Validating", "/evict/first", OLD)]
    assert after(mend(found[0], [OLD], common_secret(found))) == registration(
        "Mutating", "/mutate/first", OLD
    )
