"""Which pods admission leaves wholly alone."""

import pytest

from steadypod.model.context import Context
from steadypod.rules.admission import admit
from steadypod.settings.levels import resolve
from tests.rules.admission.builders import context, pod


@pytest.mark.parametrize(
    ("before", "context", "reason"),
    [
        (pod(), Context(resolve()), 'set steadypod.dev/enabled to "true"'),
        (pod(), context(enabled=False, drain_seconds=5), "not opted in"),
        (pod(restartPolicy="Never"), context(None, drain_seconds=5), "runs to completion"),
        (pod(restartPolicy="OnFailure"), context(None), "runs to completion"),
        (pod(metadata={"annotations": {"kubernetes.io/config.mirror": "1f"}}), context(None), "static pod"),
        (pod(metadata={"labels": {"openshift.io/deployer-pod-for.name": "web-1"}}), context(), "deployer"),
    ],
)
def test_the_pod_is_untouched(before, context, reason):
    changes, (skip,), patch = admit(before, context)
    assert (changes, patch) == ([], [])
    assert reason in skip.reason


def test_a_dry_run_lists_the_same_changes_and_makes_none():
    real, dry = admit(pod(), context()), admit(pod(), context(dry_run=True))
    assert [change.rule for change in dry.changes] == ["drain", "drain", "tolerations", "tolerations"]
    assert (dry.changes, dry.patch) == (real.changes, [])
