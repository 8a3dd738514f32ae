"""What keeps a forecast from being "safe", as it depends on something that no manifest shows.

Each function yields such things, the likeliest first. A doubt's summary has to fit the report's column.
"""

from collections.abc import Iterator
from typing import NamedTuple

from steadypod.kube.objects import Json, dig, labels_of, name_of, quoted
from steadypod.kube.placement import is_confined, repelled_within, tolerates_taint
from steadypod.rules.admission.containers import declares_port
from steadypod.rules.admission.drain_delay import LOAD_BALANCER_GATES
from steadypod_cli.analysis.profile import PodProfile

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_AWS_GATES = "elbv2.k8s.aws/pod-readiness-gate-inject"
_DISKS = ("awsElasticBlockStore", "gcePersistentDisk", "azureDisk", "cinder", "rbd", "iscsi", "fc")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Doubt(NamedTuple):
    summary: str
    cause: str


def about_traffic(profile: PodProfile) -> Iterator[Doubt]:
    """Whether requests follow its pods as they come and go."""
    for balancer in profile.balancers:
        if not balancer.is_known:
            cause = f"it is not known how soon the load balancer of {balancer.shown_by} lets go of a pod"
            yield Doubt("depends on its load balancer", cause)
        if balancer.needs_gate and not _has_aws_gate(profile):
            cause = f"a new pod waits for {balancer} only in a namespace with the label {_AWS_GATES}"
            yield Doubt("no load balancer gate", cause)
    for service in profile.source.near("Service"):
        yield from _about_service(profile, service)
    if routing := dig(profile.source.obj, "spec", "strategy", "canary", "trafficRouting"):
        yield Doubt("depends on its traffic routing", f"Argo moves its traffic through {', '.join(routing)}")


def about_rollout(profile: PodProfile) -> Iterator[Doubt]:
    """Whether the rollout gets to its end."""
    if cause := profile.halts_because:
        yield Doubt("ends only when someone acts", cause)
    if dig(profile.source.obj, "spec", "strategy", "type") == "Custom":
        yield Doubt("depends on its own strategy", "its strategy is Custom")
    if not profile.waits_for_a_spare:
        return
    volumes = profile.pod["spec"].get("volumes") or ()
    if profile.has_disk or any(kind in volume for volume in volumes for kind in _DISKS):
        cause = "the new pod cannot start on another node if its volume takes only one"
        yield Doubt("can deadlock on its volume", cause)
    if profile.kind != "DaemonSet" and (keys := repelled_within(profile.pod, profile.pod)):
        cause = f"its pods cannot share a {min(keys)}, and no old pod goes before a new one is ready"
        yield Doubt("needs a spare node", cause)
    yield from _about_a_second_pod(profile)


def about_handover(profile: PodProfile) -> Iterator[Doubt]:
    """Whether a lone pod's replacement gets ready on another node while its eviction is held."""
    pod = profile.pod
    if tolerates_taint(pod, _CORDON):
        yield Doubt(
            "may land on the same node", "it tolerates the cordon, so its replacement can be put beside it"
        )
    if is_confined(pod) or dig(pod, "spec", "affinity", "podAffinity", _REQUIRED):
        yield Doubt(
            "needs another node that it fits", "its node selector or affinity may allow only one node"
        )
    if wider := repelled_within(pod, pod) - {"kubernetes.io/hostname"}:
        yield Doubt("needs another node that it fits", f"its replacement cannot share its {min(wider)}")
    if profile.longest_start >= (hold := profile.rehearsal.hold_seconds):
        cause = f"its startup probe allows {profile.longest_start} s, and a hold lasts {hold} s"
        yield Doubt("may start too slowly", cause)
    yield from _about_a_second_pod(profile)


def _about_a_second_pod(profile: PodProfile) -> Iterator[Doubt]:
    spec = profile.pod["spec"]
    if profile.source.has_quota:
        yield Doubt("needs quota for one more pod", "its namespace has a ResourceQuota")
    limits = (name for each in profile.containers for name in dig(each, "resources", "limits") or ())
    if device := next(
        (name for name in limits if "/" in name), spec.get("resourceClaims") and "claimed device"
    ):
        yield Doubt("needs a spare device", f"the new pod needs a {device} while the old one holds its own")
    if spec.get("schedulingGates") or spec.get("schedulerName", "default-scheduler") != "default-scheduler":
        yield Doubt("depends on its scheduler", "it has a scheduling gate, or a scheduler of its own")
    for spread in spec.get("topologySpreadConstraints") or ():
        # A node that is drained counts as an empty domain, unless the constraint heeds taints.
        heeds_taints = spread.get("nodeTaintsPolicy") == "Honor"
        if spread.get("whenUnsatisfiable") == "DoNotSchedule" and (
            "minDomains" in spread or not heeds_taints
        ):
            yield Doubt("depends on its spread", "a hard topology spread may leave no place for the new pod")
    for gate in _gates(profile.pod):
        if not gate.startswith(LOAD_BALANCER_GATES):
            yield Doubt("depends on its readiness gate", f"something else has to set {quoted(gate)}")


def _about_service(profile: PodProfile, service: Json) -> Iterator[Doubt]:
    spec, name = service["spec"], name_of(service)
    if spec.get("internalTrafficPolicy") == "Local" and profile.kind != "DaemonSet":
        yield Doubt("its Service is node-local", f"Service {name} serves only clients on its pods' nodes")
    everyone = (*profile.containers, *profile.pod["spec"].get("initContainers", ()))
    for port in spec.get("ports") or ():
        target = port.get("targetPort")
        if isinstance(target, str) and not any(declares_port(each, target) for each in everyone):
            yield Doubt(
                "its Service misses its port", f"no container has the port {quoted(target)} of Service {name}"
            )


def _has_aws_gate(profile: PodProfile) -> bool:
    gates = _gates(profile.pod)
    return labels_of(profile.source.home).get(_AWS_GATES) == "enabled" or any(
        "target-health" in g for g in gates
    )


def _gates(pod: Json) -> list[str]:
    return [gate.get("conditionType", "") for gate in pod["spec"].get("readinessGates") or ()]
