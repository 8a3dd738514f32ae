"""What would cure the failures that a drill saw."""

from steadypod.kube.objects import name_of, quoted
from steadypod.rules.coverage import running_pods
from steadypod_cli.analysis import findings
from steadypod_cli.analysis import forecast as forecasts
from steadypod_cli.analysis.findings.finding import annotate
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.drill.exits import Manner
from steadypod_cli.drill.plan import DrillPlan
from steadypod_cli.drill.result import Result
from steadypod_cli.load import Client

_WHEN_PODS_CHANGE = (
    "no-drain",
    "short-drain",
    "sleep-uses-up-grace",
    "sidecar-dies-first",
    "no-readiness-probe",
    "unready-pods-served",
)
_IN_A_ROLLOUT = ("recreate-downtime", "rolling-downtime", "rollout-deadlock")


def forecast(plan: DrillPlan) -> forecasts.Outlook:
    """What `check` says of this disruption."""
    profile = _profile(plan)
    return forecasts.drain(profile, together=False) if plan.request.evict else forecasts.rollout(profile)


def advise(plan: DrillPlan, result: Result, refusal: str) -> list[str]:
    advice, manners = [], {each.manner for each in result.exits}
    if refusal:
        advice.append(f"The eviction was refused to the end: {quoted(refusal, 300)}.")
    elif not result.recovered:
        advice.append(
            f"The workload had not recovered after {plan.request.timeout} s. To see why, use: "
            f"steadypod status {plan.request.workload} -n {plan.source.key.namespace}"
        )
    if result.failed[Client.NEW]:
        advice += _for_new_connections(plan)
    if result.failed[Client.KEPT_ALIVE]:
        died = "The app exited as soon as it got SIGTERM. " if Manner.AT_ONCE in manners else ""
        advice.append(
            f"{died}Kept-alive connections stay on a stopping pod, so no sleep saves them. On SIGTERM "
            "the app should finish the requests that it has begun, and then close its connections."
        )
    if Manner.IGNORED in manners:
        advice.append(
            "The app ignored SIGTERM, and was killed when its grace period ended. A container's first "
            "process has to handle that signal, and a shell script has to start the app with exec."
        )
    return advice


def _for_new_connections(plan: DrillPlan) -> list[str]:
    profile = _profile(plan)
    if plan.source.protected and running_pods.missing_protections(plan.snapshot).keys() & set(
        map(name_of, plan.victims)
    ):
        return ["The old pods predated steadypod's settings. Their replacements do not: drill again."]
    rules = _WHEN_PODS_CHANGE if plan.request.evict else _WHEN_PODS_CHANGE + _IN_A_ROLLOUT
    advice = [f"{each.message} {each.fix}" for rule in rules for each in findings.RULES[rule](profile)]
    if plan.request.evict and profile.alone and not profile.surges:
        why = profile.rehearsal.eviction_not_held_because
        cure = f"Add a replica; steadypod cannot start one first: {why}" if why else annotate(profile)
        advice.insert(0, f"The lone replica stopped before its replacement was ready. {cure}.")
    return advice or [
        "Nothing in the spec explains the failed new connections. If they come as pods turn ready, the "
        "readiness probe passes too early; if as pods go, raise drain-seconds."
    ]


def _profile(plan: DrillPlan) -> PodProfile:
    stock = PodProfile(plan.source, plan.source.pod, services_known=True)
    return stock.admitted if plan.source.protected else stock
