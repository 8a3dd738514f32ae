"""Label selectors mean what they do in Kubernetes."""

import pytest

from steadypod.kube.selectors import as_query, selects

LABELS = {"app": "web", "tier": ""}


def where(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "query", "matches"),
    [
        ({}, "", True),
        ({"matchLabels": None, "matchExpressions": None}, "", True),
        ({"matchLabels": {"app": "web"}}, "app in (web)", True),
        ({"matchLabels": {"tier": ""}}, "tier in ()", True),
        ({"matchLabels": {"app": "web", "zone": ""}}, "app in (web),zone in ()", False),
        (where("app", "In", "db", "web"), "app in (db,web)", True),
        (where("app", "NotIn", "web"), "app notin (web)", False),
        (where("zone", "NotIn", "a"), "zone notin (a)", True),
        (where("tier", "Exists"), "tier", True),
        (where("zone", "Exists"), "zone", False),
        (where("zone", "DoesNotExist"), "!zone", True),
        ({"matchLabels": {"app": "web"}} | where("tier", "DoesNotExist"), "app in (web),!tier", False),
    ],
)
def test_a_selector_matches_and_reads_as_a_query(selector, query, matches):
    assert (as_query(selector), selects(selector, LABELS)) == (query, matches)


@pytest.mark.parametrize("selector", [None, where("zone", "Absent"), where("app", "Present")])
def test_a_null_or_unknown_selector_matches_nothing(selector):
    assert not selects(selector, LABELS)
