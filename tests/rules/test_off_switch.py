"""Dry run, opting out and pausing write nothing, except to end what steadypod itself began."""

from dataclasses import replace

import pytest

from steadypod.model.context import Context
from steadypod.settings.config import Config
from tests.rules import builders as b
from tests.rules.builders import marked, pod, released, table, workload, world


def troubled(**settings):
    pods = (
        pod("stranded"),
        b.dead("dead", since=9999),
        b.terminating(pod("stuck", "n3")),
        b.crashing("crashing", "n2"),
        *(pod(name, "n2") for name in "xyz"),
    )
    of = workload(5, force_delete=True, move_crashloops=True, **settings)
    return world(*pods, of=of, n1=b.SILENT, n3=b.NOT_READY)


def paused(snapshot):
    resolved = Config(paused=True).resolve((), snapshot.workload.annotations, ())
    return replace(snapshot, context=Context(resolved, snapshot.workload), paused=True)


def test_a_dry_run_reports_all_that_a_real_run_does():
    assert (
        b.outline(troubled(dry_run=True))
        == b.outline(troubled())
        == [
            "PodMarkedNotReady Patch stranded",
            "HandoverStarted Patch stranded",
            "PodForceDeleted Delete stuck",
            "DeadPodDeleted Delete dead",
            "HandoverStarted Patch crashing",
        ]
    )
    assert all(each.dry_run for each in b.decisions(troubled(dry_run=True)))
    assert not any(each.dry_run for each in b.decisions(troubled()))


IDLE = {
    "opted out": troubled(enabled=False),
    "paused": paused(troubled()),
    "workload is being deleted": replace(troubled(), obj=b.terminating(troubled().obj)),
}


@pytest.mark.parametrize("snapshot", **table(IDLE))
def test_nothing_is_decided(snapshot):
    assert b.decisions(snapshot) == []


SWITCHES = {
    "paused": lambda each: paused(world(each)),
    "opted out": lambda each: world(each, of=workload(enabled=False)),
    "dry run": lambda each: world(each, of=workload(dry_run=True)),
}
UNDER_WAY = {
    "stamped": marked(pod(), "stamped"),
    "held": marked(pod(), "held"),
    "released": released(),
    "released, record lost": b.without_record(released()),
}


@pytest.mark.parametrize("switch", **table(SWITCHES))
@pytest.mark.parametrize("marked_pod", **table(UNDER_WAY))
def test_switching_off_restores_the_pod_for_real(switch, marked_pod):
    (decision,) = b.decisions(switch(marked_pod))
    assert not decision.dry_run
    assert b.result_of(decision) == pod(annotations={})


def test_a_pod_that_opts_out_is_handed_back():
    out = b.settings(enabled=False)
    (decision,) = b.decisions(world(released(pod(annotations=out))))
    assert b.result_of(decision) == pod(annotations=out)


@pytest.mark.parametrize("revisions", [[], [b.revision("v2")], [b.terminating(b.revision())]])
def test_a_released_pod_whose_replica_set_is_gone_is_deleted(revisions):
    unready = released(pod(ready=False))
    assert b.outline(paused(world(unready, revisions=revisions))) == ["HandoverSettled Delete a"]


def test_a_pause_never_takes_away_the_only_pod_that_serves():
    revisions = [b.revision("v1", 0), b.revision("v2")]
    starting, serving = (pod("b", "n2", hash_="v2", ready=ready) for ready in (False, True))
    assert b.outline(paused(world(released(), starting, revisions=revisions))) == ["HandoverOverdue"]
    assert b.outline(paused(world(released(), serving, revisions=revisions))) == ["HandoverSettled Patch a"]


@pytest.mark.parametrize(("finalizer", "expected"), [("orphan", []), ("audit", ["HandoverSettled Patch a"])])
def test_a_deployment_that_a_finalizer_keeps_is_settled(finalizer, expected):
    kept = b.merged(b.terminating(workload()), {"metadata": {"finalizers": [finalizer]}})
    assert b.outline(world(released(), of=kept)) == expected


def test_a_mistyped_opt_in_is_reported():
    (decision,) = b.decisions(world(pod(), of=workload(enabled=False, enable=True)))
    assert (decision.reason, decision.writes) == ("BadSetting", ())
    assert "the nearest is steadypod.dev/enabled" in decision.message
