"""Findings about steadypod's own settings."""

from collections.abc import Iterator

from steadypod import marks
from steadypod.kube.objects import quoted
from steadypod.model.decisions import capitalised
from steadypod.settings.levels import ENABLED_LABEL, Level
from steadypod_cli.analysis.findings.finding import Finding
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.manifests.located import locate
from steadypod_cli.severity import Severity


def bad_annotation(profile: PodProfile) -> Iterator[Finding]:
    """An annotation has an unknown name or an invalid value."""
    source = profile.source
    for problem in source.opted_in.resolved.problems:
        place = ("labels", marks.ENABLED) if problem.key == ENABLED_LABEL else ("annotations", problem.key)
        steps = ("metadata", *place)
        holder = source.home if problem.level is Level.NAMESPACE else source.obj
        yield Finding(
            Severity.ERROR,
            f"{quoted(problem.key, 100)}: {quoted(problem.value)} on the {problem.level} is ignored.",
            f"Correct it: {problem.fix}.",
            source.locate_in_template(*steps) if problem.level is Level.TEMPLATE else locate(holder, *steps),
        )


def ineffective_annotation(profile: PodProfile) -> Iterator[Finding]:
    """A valid setting asks for something that cannot be done to this pod."""
    for skip in profile.skips:
        if skip.asked:
            yield Finding(
                Severity.WARNING,
                f"The {skip.rule} protection is skipped: {skip.why.cause}.",
                f"{capitalised(skip.why.fix)}." if skip.why.fix else "Remove the setting.",
                locate(profile.source.obj, "metadata", "annotations"),
            )
