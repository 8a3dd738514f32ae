"""Protect a pod as it is created. Whatever goes wrong, the pod is admitted."""

from prometheus_client import Counter

from steadypod.cluster.api import ApiError
from steadypod.cluster.owners import Owners
from steadypod.kube.objects import Json, dig
from steadypod.kube.pods import untouchable_because
from steadypod.rules.admission import admit
from steadypod.telemetry import log
from steadypod_webhook import reviews

ADMISSIONS = Counter("steadypod_admissions", "Pods reviewed at creation.", ["outcome"])
_PATCHED, _UNCHANGED, _LOOKUP_FAILED, _FAULT = map(
    ADMISSIONS.labels, ("patched", "unchanged", "lookup-failed", "fault")
)
# The API server waits 2 s.
_LOOKUP_SECONDS = 1.5


async def mutate(owners: Owners, is_last_word: bool, review: Json) -> Json:
    """The fields of the response."""
    try:
        fields = await _mutate(review, owners, is_last_word)
    except ApiError as error:
        # The workload may say dry-run, or be exclusive: the pod's own annotations are not enough.
        _LOOKUP_FAILED.inc()
        log.warning("Admitting a pod unchanged: its owner is not known.", extra=_about(review, error))
        return {}
    except Exception as error:
        _FAULT.inc()
        log.exception("Admitting a pod unchanged: a rule failed.", extra=_about(review, error))
        return {}
    (_PATCHED if "patch" in fields else _UNCHANGED).inc()
    return fields


async def _mutate(review: Json, owners: Owners, is_last_word: bool) -> Json:
    pod = review.get("object") or {}
    is_new_pod = review.get("operation") == "CREATE" and dig(review, "kind", "kind") == "Pod"
    if not is_new_pod or untouchable_because(pod):
        return {}
    context = await owners.context_of(pod, review["namespace"], _LOOKUP_SECONDS)
    fields: Json = {}
    if problems := context.resolved.problems:
        fields["warnings"] = [f"steadypod: {problem}" for problem in problems]
    if patch := admit(pod, context, is_last_word=is_last_word).patch:
        fields |= reviews.patching(patch)
    return fields


def _about(review: Json, error: Exception) -> Json:
    return {
        "review": review["uid"][:64],
        "namespace": str(review.get("namespace"))[:64],
        "error": repr(error),
    }
