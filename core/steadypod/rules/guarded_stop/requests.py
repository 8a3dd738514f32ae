"""Which requests to remove a pod may be delayed, by who makes them and how."""

from steadypod.kube.objects import Json, condition_of, dig, is_terminating
from steadypod.rules.admission.drain_delay import GRACE

_SYSTEM_ACCOUNT = "system:serviceaccount:kube-system:"
_WORKLOAD_CONTROLLERS = frozenset(
    f"{_SYSTEM_ACCOUNT}{name}-controller"
    for name in ("replicaset", "replication", "statefulset", "daemon-set")
) | {"system:kube-controller-manager"}
# They remove pods whose workload, namespace or node is going, or make room for a more important pod.
_NEVER_DELAYED = (
    *(_SYSTEM_ACCOUNT + name for name in ("generic-garbage-collector", "pod-garbage-collector")),
    *(_SYSTEM_ACCOUNT + name for name in ("namespace-controller", "node-controller")),
    "system:kube-scheduler",
    "system:node:",
)


def is_from_a_controller(review: Json) -> bool:
    """These have five workers for the whole cluster, so their calls must not be kept open."""
    return dig(review, "userInfo", "username") in _WORKLOAD_CONTROLLERS


def may_be_delayed(review: Json, pod: Json, options: Json) -> bool:
    """`options` are the request's DeleteOptions."""
    grace = options.get("gracePeriodSeconds")
    return not (
        review.get("dryRun")
        or not review.get("name")  # A whole collection, whose pods would wait one after another.
        or (dig(review, "userInfo", "username") or "").startswith(_NEVER_DELAYED)
        or condition_of(pod, "DisruptionTarget").get("status") == "True"
        or (grace is not None and grace < pod["spec"].get(GRACE, 0))
        # Marking the pod would itself break this condition.
        or dig(options, "preconditions", "resourceVersion")
    )


def will_be_repeated(review: Json, revision: Json | None) -> bool:
    """Whether the controller asks again for this very pod, whatever it is told now.

    A ReplicaSet that has just been scaled down goes on to write its status, and that makes it sync once more.
    At zero replicas it has no choice of pod.
    """
    return (
        is_from_a_controller(review)
        and revision is not None
        and not is_terminating(revision)
        and (revision["kind"], revision["spec"].get("replicas")) == ("ReplicaSet", 0)
        and (dig(revision, "status", "observedGeneration") or 0) < revision["metadata"]["generation"]
    )
