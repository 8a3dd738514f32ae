"""What a pod gets when it is created. One module holds each rule."""

from typing import NamedTuple

from steadypod.kube.objects import Json
from steadypod.kube.pods import untouchable_because
from steadypod.model.context import Context
from steadypod.model.decisions import Why
from steadypod.rules.admission import drain_delay, liveness, readiness, tolerations, unready
from steadypod.rules.admission.draft import Change, Draft, Skip

# Liveness counts the sleep that drain adds, and unready times the probe that readiness adds.
_RULES = (drain_delay.apply, liveness.apply, readiness.apply, unready.apply, tolerations.apply)


class Admission(NamedTuple):
    changes: list[Change]
    skips: list[Skip]
    patch: list[Json]
    """The JSON Patch that makes the changes. Under `dry-run` it is empty, though changes are listed."""


def admit(pod: Json, context: Context, *, is_last_word: bool = True) -> Admission:
    if untouchable := untouchable_because(pod):
        return Admission([], [Skip("admission", Why(f"the pod is never touched, as {untouchable}"))], [])
    if not context.settings.enabled:
        why = Why("not opted in", 'set steadypod.dev/enabled to "true"')
        return Admission([], [Skip("admission", why)], [])
    draft = Draft(pod, is_last_word=is_last_word)
    for rule in _RULES:
        rule(draft, context)
    return Admission(
        list(draft.changes.values()), draft.skips, [] if context.settings.dry_run else draft.patch()
    )
