"""What a PodDisruptionBudget allows."""

from steadypod.kube.objects import Json, condition_of, dig, name_of, quoted
from steadypod.model.snapshot import Snapshot
from steadypod.model.workloads import scaled


def full_budget(snapshot: Snapshot, pod: Json) -> Json | None:
    budgets = snapshot.budgets_of(pod)
    return next((each for each in budgets if not dig(each, "status", "disruptionsAllowed")), None)


def refusal(snapshot: Snapshot, pod: Json) -> str | None:
    """Why Kubernetes would refuse the pod's eviction, however many pods were ready."""
    match snapshot.budgets_of(pod):
        case []:
            return None
        case [budget] if forbids_every_eviction(budget, snapshot.workload.replicas):
            return f"budget {name_of(budget)} forbids every eviction"
        case [budget]:
            return budget_trouble(budget)
        case _:
            return "more than one budget selects it, so Kubernetes refuses every eviction"


def budget_trouble(budget: Json) -> str | None:
    condition = condition_of(budget, "DisruptionAllowed")
    if condition.get("reason") != "SyncFailed":
        return None
    message = quoted(condition.get("message") or "", 300)
    return f"Kubernetes cannot compute budget {name_of(budget)}: {message}"


def forbids_every_eviction(budget: Json, replicas: int = 0) -> bool:
    least = dig(budget, "spec", "minAvailable")
    if isinstance(least, int):
        return replicas > 0 and least > max(replicas, dig(budget, "status", "expectedPods") or 0)
    return least == "100%" or dig(budget, "spec", "maxUnavailable") in (0, "0%")


def is_full_by_miscount(snapshot: Snapshot, released: Json) -> bool:
    """Whether the pod's budget would have room, but for the release itself.

    Kubernetes adds up the replicas of the pods' controllers. It knows that a Deployment and its ReplicaSets
    are one, but counts a Rollout or a DeploymentConfig on top of its revisions.
    """
    budget, replicas = full_budget(snapshot, released), snapshot.workload.replicas
    if budget is None or snapshot.workload.kind == "Deployment" or refusal(snapshot, released):
        return False
    status, spec = budget.get("status") or {}, budget["spec"]
    expected = max(status.get("expectedPods", 0) - replicas, replicas)
    if spec.get("maxUnavailable") is not None:
        required = expected - scaled(spec["maxUnavailable"], expected)
    elif isinstance(spec.get("minAvailable"), str):
        required = scaled(spec["minAvailable"], expected)
    else:
        return False
    return bool(status.get("currentHealthy", 0) > required)
