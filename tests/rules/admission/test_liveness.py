"""A hung container is restarted soon, and a healthy one keeps its long grace period."""

import pytest

from steadypod.model.context import Context
from steadypod.settings.levels import OPENSHIFT_LIVENESS_GRACE, pick, resolve
from tests.rules.admission.builders import (
    admitted,
    command,
    container,
    grace_of,
    level,
    patched,
    pod,
    probe,
    probes_of,
    sidecar,
    skips,
    sleep,
)


@pytest.mark.parametrize("kind", ["livenessProbe", "startupProbe"])
@pytest.mark.parametrize(
    ("hook", "own", "settings", "seconds"),
    [
        (None, None, {}, 20),
        (None, 300, {}, 20),
        (None, 20, {}, 20),
        (None, None, {"drain_seconds": 0}, 10),
        (sleep(25), None, {}, 35),
        (command("nodetool", "drain"), None, {}, 10),
        (command("sleep", "9h"), None, {}, 510),  # It never slept past the pod's grace period.
    ],
)
def test_the_probes_grace_period_is_the_setting_plus_the_sleep(kind, hook, own, settings, seconds):
    before = pod(container(hook=hook, **{kind: probe(grace=own)}), grace=500)
    after = admitted(before, liveness_grace_seconds=10, **settings)
    assert probes_of(after, kind) == [probe(grace=seconds)]
    assert grace_of(after) >= 500


def test_a_native_sidecar_is_covered_and_has_no_sleep_to_count():
    after = admitted(pod(initContainers=[sidecar(livenessProbe=probe())]), liveness_grace_seconds=10)
    assert after["spec"]["initContainers"] == [sidecar(livenessProbe=probe(grace=10))]


def test_openshifts_annotation_means_the_same():
    context = Context(resolve(pick({OPENSHIFT_LIVENESS_GRACE: "5"}), level(enabled=True)))
    after = patched(pod(container(livenessProbe=probe())), context)
    assert probes_of(after, "livenessProbe") == [probe(grace=15)]


def test_a_readiness_probe_is_no_substitute_and_may_not_have_a_grace_period():
    before = pod(container(readinessProbe=probe()))
    assert probes_of(admitted(before, liveness_grace_seconds=10)) == [probe()]
    (skip,) = skips(before, "liveness", liveness_grace_seconds=10)
    assert skip.asked
    assert "add one" in skip.reason
