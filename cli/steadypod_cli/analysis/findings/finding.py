"""What a rule reports."""

from typing import NamedTuple

from steadypod import marks
from steadypod.settings.levels import Level
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.manifests.located import Location
from steadypod_cli.severity import Severity


class Finding(NamedTuple):
    severity: Severity
    message: str
    """What is so, and what follows from it."""
    fix: str
    location: Location | None


def annotate(profile: PodProfile, **settings: object) -> str:
    """The words that tell the user to apply these settings, and to opt in if that is still to do."""
    wanted: dict[str, object] = {} if profile.source.context.settings.enabled else {"enabled": "true"}
    if profile.source.context.settings.dry_run:
        wanted["dry_run"] = "false"
    values = {name.replace("_", "-"): value for name, value in (wanted | settings).items()}
    # The nearest level wins, so a value on the template can be changed only there.
    levels = {profile.source.context.resolved.sources.get(name) for name in values}
    where = Level.TEMPLATE if Level.TEMPLATE in levels and profile.kind != "Pod" else profile.kind
    pairs = (f'{marks.PREFIX}{name}: "{value}"' for name, value in values.items())
    return f"Annotate the {where} with {' and '.join(pairs)}"
