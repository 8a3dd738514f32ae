"""docs/operating.md lists all that the code and the chart can show."""

import re

import yaml

from lab.generate import events_page
from lab.generate.kustomize import CHART
from lab.paths import ROOT

MANUAL = (ROOT / "docs/operating.md").read_text()


def listed_under(heading):
    section = MANUAL.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return {name for cell in first_cells for name in re.findall(r"`([\w.]+)`", cell)}


def test_the_events_page_is_current():
    assert events_page.FILE.read_text() == events_page.render(), "run `make generate`"


def test_every_alert_is_listed():
    (group,) = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    assert listed_under("Alerts") == {rule["alert"] for rule in group["rules"]}


def test_every_value_is_listed():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert {name.partition(".")[0] for name in listed_under("Values")} == set(values)
