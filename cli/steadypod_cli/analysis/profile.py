"""A workload's pod, with or without steadypod, and the facts that findings and forecasts share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from steadypod.kube.objects import Json, controller_of, dig, key_of, name_of
from steadypod.kube.placement import repelled_within
from steadypod.kube.pods import claim_names, tolerates
from steadypod.model.decisions import Why
from steadypod.model.reasons import Reason
from steadypod.model.workloads import NODE_FAILURE_TAINTS, REVISION_KINDS, scaled
from steadypod.rules.admission import admit
from steadypod.rules.admission.containers import MESH_PROXIES, find_app, for_users, is_proxy
from steadypod.rules.admission.draft import Skip
from steadypod.rules.admission.drain_delay import GRACE
from steadypod.rules.admission.hooks import sleep_seconds
from steadypod.rules.admission.shortfall import missing_seconds
from steadypod.rules.handover.budgets import budget_trouble, forbids_every_eviction
from steadypod_cli.analysis import balancers
from steadypod_cli.analysis.balancers import Balancer
from steadypod_cli.analysis.rehearsal import Rehearsal
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.analysis.templates import patched
from steadypod_cli.manifests.located import Location


@dataclass(frozen=True, eq=False)
class PodProfile:
    source: PodSource
    pod: Json
    services_known: bool
    """Whether a Service that was not given cannot exist. Files may be only part of the picture."""
    with_steadypod: bool = False
    skips: tuple[Skip, ...] = ()

    @cached_property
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
        return self.source.replicas

    @property
    def is_idle(self) -> bool:
        return self.replicas <= 0 and self.kind != "DaemonSet"

    @cached_property
    def is_pinned(self) -> bool:
        return self.source.context.is_pinned(self.pod)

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
            return any(map(_balances, services))
        ports = self.app.get("ports")
        return for_users(ports) if ports else bool(dig(self.app, "readinessProbe", "httpGet"))

    @cached_property
    def serves_unready_pods(self) -> Json | None:
        """A Service that balances requests over its pods whether they are ready or not."""
        services = (each for each in self.source.near("Service") if _balances(each))
        return next((each for each in services if each["spec"].get("publishNotReadyAddresses")), None)

    @cached_property
    def shares_its_services(self) -> bool:
        """Whether each of its Services also has the pods of another workload."""
        others = [self.source.companions[key_of(each)].workloads > 1 for each in self.source.near("Service")]
        return bool(others) and all(others)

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
        helps = self.with_steadypod and all(each.heeds_readiness for each in self.balancers)
        return missing_seconds(self.pod, self.source.opted_in) if helps else 0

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
    def balancers(self) -> list[Balancer]:
        return balancers.of(self.source)

    @property
    def balancer(self) -> Balancer:
        """The slowest."""
        return self.balancers[0]

    @property
    def shortest_start(self) -> int:
        probes = (self.readiness_probe, self.app.get("startupProbe"))
        return max(dig(each, "initialDelaySeconds") or 0 for each in probes)

    @property
    def longest_start(self) -> int:
        probe = self.app.get("startupProbe")
        return self.shortest_start + (probe["periodSeconds"] * probe["failureThreshold"] if probe else 0)

    def hang_grace(self, container: Json) -> int:
        """The time from a failed liveness probe to SIGKILL."""
        return int(dig(container, "livenessProbe", GRACE) or self.grace)

    @cached_property
    def toleration(self) -> Json:
        """That of an unreachable node. Only the first match counts."""
        tolerations: list[Json] = self.pod["spec"]["tolerations"]
        return next(each for each in tolerations if tolerates(each, NODE_FAILURE_TAINTS[1], "NoExecute"))

    @cached_property
    def most_unavailable(self) -> int:
        """How many of its pods a rollout may stop before a new one is ready. A DaemonSet counts as 100."""
        spec, workload = self.source.obj["spec"], self.source.context.workload
        strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
        pace = strategy.get("rollingUpdate") or strategy.get("rollingParams") or strategy.get("canary") or {}
        if self.kind == "DaemonSet":
            return (
                0
                if pace.get("maxSurge") not in (None, 0, "0%")
                else scaled(pace.get("maxUnavailable", 1), 100)
            )
        amount = (
            0
            if "blueGreen" in strategy
            else pace.get("maxUnavailable", 1 if self.kind == "StatefulSet" else "25%")
        )
        # Kubernetes rounds this percentage down, and allows one if it could not move at all.
        allowed = -scaled(amount, -self.replicas) if isinstance(amount, str) else amount
        return max(allowed, 0 if workload and workload.max_surge else 1)

    @property
    def rolls_all_at_once(self) -> bool:
        """Whether a rolling update may take every pod down before a new one is ready."""
        return self.most_unavailable >= (100 if self.kind == "DaemonSet" else max(self.replicas, 1))

    @property
    def waits_for_a_spare(self) -> bool:
        """Whether a rollout stops no old pod until a new one is ready beside it."""
        workload = self.source.context.workload
        rolls = self.kind in (*REVISION_KINDS, "DaemonSet") and workload is not None and not workload.recreate
        return rolls and self.most_unavailable == 0

    @cached_property
    def deadlock(self) -> str | None:
        """Why the new pod that a rollout waits for can never start."""
        for claim in self.source.claims if self.waits_for_a_spare or self.replicas > 1 else ():
            if dig(claim, "spec", "accessModes") == ["ReadWriteOncePod"]:
                return f"claim {name_of(claim)} takes one pod at a time"
        stays = self.waits_for_a_spare and (self.is_pinned or self.kind == "DaemonSet")
        if stays and repelled_within(self.pod, self.pod):
            return "it has to run on the same node, and a host port or anti-affinity forbids that"
        return None

    @property
    def leaves_a_node_unserved(self) -> bool:
        """Whether a DaemonSet stops a node's pod before its next, and clients there have no other."""
        local = any(
            dig(each, "spec", "internalTrafficPolicy") == "Local" for each in self.source.near("Service")
        )
        return self.kind == "DaemonSet" and local and self.most_unavailable > 0

    @cached_property
    def rehearsal(self) -> Rehearsal:
        return Rehearsal(self.source, self.pod)

    @cached_property
    def surges(self) -> bool:
        return self.with_steadypod and not self.rehearsal.eviction_not_held_because

    @cached_property
    def on_silent_node(self) -> dict[Reason, Why]:
        return self.rehearsal.on_silent_node() if self.with_steadypod else {}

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
        company = self.source.companions[key_of(budget)]
        if (other := company.uncountable) and not isinstance(budget["spec"].get("minAvailable"), int):
            return budget, f"Kubernetes cannot compute it, as it also selects {other.kind} {other.name}"
        if forbids_every_eviction(budget, company.replicas):
            return budget, "it allows no pod to be unavailable"
        if self.full_budget and not self.surges:
            return budget, f"minAvailable is {budget['spec']['minAvailable']} and replicas is {self.replicas}"
        return None

    @cached_property
    def full_budget(self) -> Json | None:
        """A budget that needs every replica."""
        for budget in self.source.near("PodDisruptionBudget") if self.source.context.workload else ():
            least, total = (
                dig(budget, "spec", "minAvailable"),
                self.source.companions[key_of(budget)].replicas,
            )
            if least and self.kind != "DaemonSet" and 0 < total <= scaled(least, total):
                return budget
        return None

    @property
    def is_paced(self) -> bool:
        """Whether something keeps a drain from evicting all of its pods at once."""
        for budget in self.source.near("PodDisruptionBudget"):
            total, spec = self.source.companions[key_of(budget)].replicas, budget["spec"]
            least = scaled(spec.get("minAvailable", 0), total)
            if (
                scaled(spec["maxUnavailable"], total) if "maxUnavailable" in spec else total - least
            ) < self.replicas:
                return True
        return bool(repelled_within(self.pod, self.pod))

    @property
    def halts_because(self) -> str | None:
        """Why a rollout would leave old pods until someone acts."""
        spec = self.source.obj["spec"]
        strategy = spec.get("updateStrategy") or {}
        if spec.get("paused"):
            return "it is paused"
        if strategy.get("type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition"):
            return "its update strategy would keep old pods"
        steps = dig(spec, "strategy", "canary", "steps") or ()
        return "a step waits for a person" if any(each.get("pause") == {} for each in steps) else None

    def locate(self, container: Json, *steps: str) -> Location | None:
        index = next(index for index, each in enumerate(self.containers) if each is container)
        return self.source.locate_in_template("spec", "containers", index, *steps)


def carries_requests(sidecar: Json) -> bool:
    return is_proxy(sidecar) or for_users(sidecar.get("ports") or [])


def _balances(service: Json) -> bool:
    return service["spec"].get("clusterIP") != "None" and for_users(service["spec"].get("ports") or [{}])
