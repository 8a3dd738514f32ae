"""How a drill's result is drawn."""

from collections import Counter

import pytest

from steadypod.kube.objects import Key
from steadypod_cli.analysis.forecast import Outlook, Verdict
from steadypod_cli.drill import page, text
from steadypod_cli.drill.exits import Exit, Manner, exit_of
from steadypod_cli.drill.result import Phase, PodEvent, Result
from steadypod_cli.load import Client, Failure

MARKUP = "<script>[red]"


@pytest.fixture
def result():
    """The old pod stops half way, and requests fail just then."""
    return Result(
        workload=Key("Deployment", "shop", MARKUP),
        cluster=f"https://{MARKUP}",
        date="2027-01-04T10:00:00Z",
        exits=[Exit("old", 143, 0, Manner.AT_ONCE)],
        disruption="restart 1 pod",
        url=f"http://web/{MARKUP}",
        start=-2,
        end=18,
        recovered=True,
        sent=Counter({Client.NEW: 1000, Client.KEPT_ALIVE: 1000}),
        failed=Counter({Client.NEW: 2}),
        failures=[Failure(8, Client.NEW, MARKUP), Failure(8.01, Client.NEW, "timeout")],
        events=[
            PodEvent(-2, "old", Phase.READY),
            PodEvent(0, MARKUP, Phase.NOT_READY),
            PodEvent(8, MARKUP, Phase.READY),
            PodEvent(8, "old", Phase.STOPPING),
            PodEvent(12, "old", Phase.GONE),
        ],
        forecast=Outlook(Verdict.ERRORS, "drops requests as pods stop"),
        advice=[MARKUP],
    )


def test_failures_line_up_with_the_pod_event_that_caused_them(result, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text.show(result)
    lines = capsys.readouterr().out.splitlines()
    [bars] = [line for line in lines if "█" in line]
    [old] = [line for line in lines if line.startswith("old")]
    assert bars.startswith("New connections")
    assert bars.index("█") == old.index("╍")
    assert "Kept-alive        0 of 1,000 failed" in lines
    assert max(map(len, lines)) <= 80


def test_the_page_stands_alone_and_keeps_text_as_text(result):
    html = page.render(result)
    assert "&lt;script&gt;[red]" in html
    assert not any(part in html for part in ("<script", "src=", "href=", "url("))
    assert 'class="stopping" style="left:50.00%;width:20.00%"' in html
    assert 'title="2 failed at 8.0 s"' in html


@pytest.mark.parametrize(
    ("code", "second", "manner"),
    [
        (143, 10, Manner.AT_ONCE),
        (0, 11, Manner.AT_ONCE),
        (0, 15, Manner.SHUT_DOWN),
        (137, 40, Manner.IGNORED),
    ],
)
def test_a_pods_exit_tells_how_it_took_sigterm(code, second, manner):
    ended = {"exitCode": code, "finishedAt": f"2027-01-04T10:00:{second}Z"}
    pod = {
        "metadata": {"deletionTimestamp": "2027-01-04T10:00:40Z", "deletionGracePeriodSeconds": 40},
        "spec": {"containers": [{"name": "app", "lifecycle": {"preStop": {"sleep": {"seconds": 10}}}}]},
        "status": {"containerStatuses": [{"name": "app", "state": {"terminated": ended}}]},
    }
    assert exit_of(pod)[1:] == (code, second - 10, manner)
