"""A workload's pod, with or without steadypod, and the facts that findings and forecasts share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from steadypod.kube.objects import Json, controller_of, dig, name_of
from steadypod.kube.pods import claim_names, tolerates
from steadypod.model.workloads import NODE_FAILURE_TAINTS, scaled
from steadypod.rules.admission import admit
from steadypod.rules.admission.containers import MESH_PROXIES, find_app, for_users, is_proxy
from steadypod.rules.admission.draft import Skip
from steadypod.rules.admission.drain_delay import GRACE
from steadypod.rules.admission.hooks import sleep_seconds
from steadypod.rules.admission.shortfall import missing_seconds
from steadypod.rules.handover.budgets import budget_trouble, forbids_every_eviction
from steadypod_cli.analysis import balancers
from steadypod_cli.analysis.inventory import PodSource
from steadypod_cli.analysis.rehearsal import Rehearsal
from steadypod_cli.analysis.templates import patched
from steadypod_cli.manifests.located import Location


@dataclass(frozen=True)
class PodProfile:
    source: PodSource
    pod: Json
    services_known: bool
    """Whether a Service that was not given cannot exist. Files may be only part of the picture."""
    with_steadypod: bool = False
    skips: tuple[Skip, ...] = ()

    def admitted(self) -> Self:
        admission = admit(self.pod, self.source.opted_in)
        pod = patched(self.pod, admission.patch)
        return type(self)(self.source, pod, self.services_known, True, tuple(admission.skips))

    @property
    def kind(self) -> str:
        return self.source.key.kind

    @property
    def containers(self) -> list[Json]:
        containers: list[Json] = self.pod["spec"]["containers"]
        return containers

    @property
    def grace(self) -> int:
        return int(self.pod["spec"][GRACE])

    @property
    def replicas(self) -> int:
        workload = self.source.context.workload
        return workload.replicas if workload else 1

    @property
    def alone(self) -> bool:
        return self.replicas <= 1 and self.kind != "DaemonSet"

    @property
    def has_disk(self) -> bool:
        """Whether it mounts a claim that only one pod may write to."""
        return not self.source.context.shared_claims.issuperset(claim_names(self.pod))

    @cached_property
    def serves(self) -> bool:
        """Whether requests are balanced over its pods, so that stopping one can drop some."""
        services = self.source.near("Service")
        if self.kind == "Pod" and not services and not controller_of(self.source.obj):
            return False
        if services or self.services_known:
            return any(
                each["spec"].get("clusterIP") != "None" and for_users(each["spec"].get("ports") or [{}])
                for each in services
            )
        ports = self.app.get("ports")
        return for_users(ports) if ports else bool(dig(self.app, "readinessProbe", "httpGet"))

    @cached_property
    def app(self) -> Json:
        """The container that does the work, as opposed to those beside it."""
        return self.containers[find_app(self.pod, self.source.opted_in.settings.readiness_port).position]

    @property
    def port(self) -> int | None:
        """The app's first port that is not for monitoring."""
        ports = self.app.get("ports") or ()
        return next((each["containerPort"] for each in ports if for_users([each])), None)

    @cached_property
    def readiness_probe(self) -> Json | None:
        """The app's own probe, or else one that stands in for it."""
        others = (each for each in self.containers if each["name"] not in MESH_PROXIES)
        return next(filter(None, (each.get("readinessProbe") for each in (self.app, *others))), None)

    @cached_property
    def drain_seconds(self) -> int | None:
        """How long the app serves on once its pod is deleted; None where a hook does more than sleep."""
        return self.lasts(self.app)

    @cached_property
    def deletion_delay(self) -> int:
        """The seconds of a guarded stop."""
        return missing_seconds(self.pod, self.source.opted_in) if self.with_steadypod else 0

    def lasts(self, container: Json) -> int | None:
        seconds = self.sleeps(container)
        return (seconds or 0) + self.deletion_delay if self.deletion_delay else seconds

    def sleeps(self, container: Json) -> int | None:
        hook = dig(container, "lifecycle", "preStop")
        seconds = sleep_seconds(hook)
        return None if hook and not seconds and "sleep" not in hook else max(0, min(seconds, self.grace))

    @cached_property
    def early_sidecars(self) -> list[Json]:
        """The containers that get SIGTERM while the app still drains."""
        app = self.drain_seconds
        return [
            each
            for each in self.containers
            if (seconds := self.lasts(each)) is not None and (seconds == 0 if app is None else seconds < app)
        ]

    @cached_property
    def balancer(self) -> balancers.Balancer:
        return balancers.slowest(self.source)

    def hang_grace(self, container: Json) -> int:
        """The time from a failed liveness probe to SIGKILL."""
        return int(dig(container, "livenessProbe", GRACE) or self.grace)

    @cached_property
    def toleration(self) -> Json:
        """That of an unreachable node. Only the first match counts."""
        tolerations: list[Json] = self.pod["spec"]["tolerations"]
        return next(each for each in tolerations if tolerates(each, NODE_FAILURE_TAINTS[1], "NoExecute"))

    @cached_property
    def rolls_all_at_once(self) -> bool:
        """Whether a rolling update may take every pod down before a new one is ready."""
        workload = self.source.context.workload
        if self.alone and workload and workload.max_surge == 0:
            return True
        allowed = dig(self.source.obj, "spec", "strategy", "rollingUpdate", "maxUnavailable") or 0
        # Kubernetes rounds this percentage down, so only all of it reaches every pod.
        return scaled(allowed, 100) >= (100 if isinstance(allowed, str) else max(self.replicas, 1))

    @property
    def leaves_a_node_unserved(self) -> bool:
        """Whether a DaemonSet stops a node's pod before its next, and clients there have no other."""
        surge = dig(self.source.obj, "spec", "updateStrategy", "rollingUpdate", "maxSurge")
        local = any(
            dig(each, "spec", "internalTrafficPolicy") == "Local" for each in self.source.near("Service")
        )
        return self.kind == "DaemonSet" and local and surge in (None, 0, "0%")

    @cached_property
    def rehearsal(self) -> Rehearsal:
        return Rehearsal(self.source, self.pod)

    @cached_property
    def surges(self) -> bool:
        return self.with_steadypod and not self.rehearsal.eviction_not_held_because()

    @cached_property
    def blocking_budget(self) -> tuple[Json, str] | None:
        """A budget under which no eviction ever succeeds, and why."""
        budgets = self.source.near("PodDisruptionBudget")
        if not budgets or self.kind in ("DaemonSet", "Pod") or self.replicas == 0:
            return None
        budget = budgets[0]
        if len(budgets) > 1:
            return budget, f"budget {name_of(budgets[1])} selects the same pods, which Kubernetes refuses"
        if trouble := budget_trouble(budget):
            return budget, trouble
        if forbids_every_eviction(budget):
            return budget, "it allows no pod to be unavailable"
        if self.full_budget and not self.surges:
            return budget, f"minAvailable is {budget['spec']['minAvailable']} and replicas is {self.replicas}"
        return None

    @cached_property
    def full_budget(self) -> Json | None:
        """A budget that needs every replica."""
        for budget in self.source.near("PodDisruptionBudget") if self.source.context.workload else ():
            least, ours = (
                dig(budget, "spec", "minAvailable"),
                name_of(budget) not in self.source.shared_budgets,
            )
            if (
                least
                and ours
                and self.kind != "DaemonSet"
                and 0 < self.replicas <= scaled(least, self.replicas)
            ):
                return budget
        return None

    def locate(self, container: Json, *steps: str) -> Location | None:
        index = next(index for index, each in enumerate(self.containers) if each is container)
        return self.source.locate_in_template("spec", "containers", index, *steps)


def carries_requests(sidecar: Json) -> bool:
    return is_proxy(sidecar) or for_users(sidecar.get("ports") or [])
