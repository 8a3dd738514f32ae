"""Speed up readiness probes, so that a failing pod leaves its Service within `unready-seconds`."""

from steadypod.kube.objects import Json, quoted
from steadypod.model.context import Context
from steadypod.rules.admission.draft import Draft
from steadypod.rules.admission.probes import app_containers, is_rewritten, timing

RULE = "unready"
# Fewer failures than this make a pod flap on one slow answer, so the period gives way first.
_STEADY_THRESHOLD = 3


def seconds_to_unready(probe: Json) -> int:
    return timing(probe, "periodSeconds") * timing(probe, "failureThreshold")


def apply(draft: Draft, context: Context) -> None:
    limit = context.settings.unready_seconds
    if limit is None:
        return
    probed = [each for each in app_containers(draft) if draft.get(each.at("readinessProbe"))]
    if not probed:
        draft.skip(RULE, "no container has a readiness probe", "set readiness-path to add one", asked=True)
    for container in probed:
        field, name = container.at("readinessProbe"), quoted(container.holder["name"])
        probe = draft.get(field)
        if seconds_to_unready(probe) <= limit:
            continue
        if is_rewritten(draft, field):
            draft.skip(
                RULE, f"a mesh has rewritten the probe of {name}", "time it in the manifest", asked=True
            )
            continue
        faster = _faster(probe, limit)
        seconds = seconds_to_unready(faster)
        if seconds > limit:
            draft.skip(RULE, f"the probe of {name} needs {seconds} s", "lower its timeoutSeconds", asked=True)
        if seconds == seconds_to_unready(probe):
            continue
        reason = f"leaves its Service within {seconds} s of failing"
        if pointed := draft.changes.get(field.name):
            draft.set(pointed.rule, field, faster, f"{pointed.reason}, and {reason}")
        else:
            draft.set(RULE, field, faster, reason)


def _faster(probe: Json, limit: int) -> Json:
    period, threshold = timing(probe, "periodSeconds"), timing(probe, "failureThreshold")
    threshold = min(threshold, max(_STEADY_THRESHOLD, limit // period))
    period = min(period, max(timing(probe, "timeoutSeconds"), limit // threshold))
    threshold = min(threshold, max(1, limit // period))
    return probe | {"periodSeconds": period, "failureThreshold": threshold}
