"""Whether a workload, as it stands, gets through a rollout, a node drain and the loss of a node."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from steadypod.model.decisions import Why
from steadypod.model.reasons import Reason
from steadypod_cli.analysis import forecast
from steadypod_cli.analysis.forecast import Outlook, Verdict
from steadypod_cli.analysis.profile import PodProfile

SCENARIOS = ("rollout", "drain", "node-loss")


class Covered(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


@dataclass
class Cover:
    covered: Covered
    summary: str
    reason: str = ""
    blockers: Sequence[str] = ()


def of(
    profile: PodProfile, *, lacks_sleep: bool, blockers: Sequence[str], together: bool | None, serving: int
) -> dict[str, Cover]:
    """A forecast is for new pods in good health. The other arguments say how the running ones differ."""
    rollout, drain = _planned(forecast.rollout(profile)), _planned(forecast.drain(profile, together, serving))
    if lacks_sleep and profile.serves:
        older = Cover(Covered.NO, "drops requests as pods stop", "its running pods lack the sleep")
        rollout, drain = (each if each.covered is Covered.NO else older for each in (rollout, drain))
    if blockers and profile.kind != "DaemonSet":
        drain = Cover(Covered.NO, "blocked by its budget", blockers=blockers)
    return dict(zip(SCENARIOS, (rollout, drain, _node_loss(profile)), strict=True))


def _planned(outlook: Outlook) -> Cover:
    covered = {Verdict.SAFE: Covered.YES, Verdict.UNKNOWN: Covered.UNKNOWN}.get(outlook.verdict, Covered.NO)
    return Cover(covered, outlook.summary, str(outlook.why or ""))


def _node_loss(profile: PodProfile) -> Cover:
    """Some requests always fail. It is covered if that ends in seconds: traffic moves, or a new pod comes."""
    outlook, actions = forecast.node_loss(profile), profile.on_silent_node
    if outlook.verdict in (Verdict.SAFE, Verdict.UNKNOWN):
        return _planned(outlook)
    moves = outlook.verdict is Verdict.ERRORS and Reason.POD_MARKED_NOT_READY in actions
    if (moves or Reason.HANDOVER_STARTED in actions) and not profile.serves_unready_pods:
        return Cover(Covered.YES, outlook.summary)
    why = actions.get(Reason.FAILOVER_SKIPPED) or outlook.why or Why()
    return Cover(Covered.NO, outlook.summary, str(why))
