from lab import tools
from lab.paths import ROOT
from lab.shell import run


def test_the_workflows_are_valid():
    workflows = sorted((ROOT / ".github/workflows").iterdir())
    assert len(workflows) == 2
    assert run(tools.actionlint(), *workflows) == ""
