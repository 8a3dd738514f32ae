"""One workload and all that bears on it, as read at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from steadypod.kube.objects import Json, controller_uid, dig, labels_of, uid_of
from steadypod.kube.pods import is_live, is_serving, node_name, untouchable_because
from steadypod.kube.selectors import selects
from steadypod.model.context import Context
from steadypod.model.decisions import Decision, Subject, Why, Write, decide
from steadypod.model.nodes import Node
from steadypod.model.reasons import Reason
from steadypod.model.stops import stop_of
from steadypod.model.workloads import REVISION_KINDS, Workload, selector_of
from steadypod.settings.levels import resolve, settings_of
from steadypod.settings.schema import Settings


@dataclass(frozen=True)
class Snapshot:
    obj: Json
    workload: Workload
    context: Context
    candidate_revisions: list[Json] = field(default_factory=list)
    candidate_pods: list[Json] = field(default_factory=list)
    """All that the workload's selector matches, whoever owns them."""
    nodes: Mapping[str, Node] = field(default_factory=dict)
    loaded_neighbours: list[Json] | None = None
    """None if they were not read, which they are only when a rule will ask."""
    fellow_pods: list[Json] = field(default_factory=list)
    """What else the Services select of a pod that is being removed, or is on a silent node."""
    paused: bool = False

    @property
    def neighbours(self) -> list[Json]:
        """The namespace's Services and budgets."""
        if self.loaded_neighbours is None:
            raise LookupError(f"the neighbours of {self.workload.key} were not loaded")
        return self.loaded_neighbours

    @property
    def settings(self) -> Settings:
        return self.context.settings

    @cached_property
    def revisions(self) -> list[Json]:
        return [each for each in self.candidate_revisions if controller_uid(each) == self.workload.uid]

    @cached_property
    def all_pods(self) -> list[Json]:
        owners = {self.workload.uid, *map(uid_of, self.revisions)}
        return [pod for pod in self.candidate_pods if controller_uid(pod) in owners]

    @cached_property
    def pods(self) -> list[Json]:
        """A pod whose deletion is being delayed is as good as gone."""
        return [pod for pod in self.all_pods if not stop_of(pod)]

    @cached_property
    def our_pods(self) -> list[Json]:
        """The pods that rules may act on. One pod can opt out by its own annotation."""
        return [pod for pod in self.pods if not untouchable_because(pod) and not _opted_out(pod)]

    @cached_property
    def live_pods(self) -> list[Json]:
        return [pod for pod in self.our_pods if is_live(pod)]

    @cached_property
    def serving_on_unhealthy_nodes(self) -> list[Json]:
        return [pod for pod in self.pods if is_serving(pod) and not self.node_of(pod).healthy]

    @cached_property
    def recreate_is_waiting(self) -> bool:
        """Whether a Recreate rollout has scaled the old revision down and not yet the new one up."""
        return (
            self.workload.recreate
            and self.workload.kind in REVISION_KINDS
            and self.workload.replicas > 0
            and not dig(self.obj, "spec", "paused")
            and not any(dig(each, "spec", "replicas") for each in self.revisions)
        )

    def services_of(self, pod: Json) -> list[Json]:
        services = (
            each for each in self.neighbours if each["kind"] == "Service" and dig(each, "spec", "selector")
        )
        return [each for each in services if selects(selector_of(each), labels_of(pod))]

    def endpoints_of(self, service: Json) -> list[Json]:
        """The live pods that one of those Services selects, whoever owns them."""
        selector, known = selector_of(service), (*self.candidate_pods, *self.fellow_pods)
        return [
            pod for pod in known if is_live(pod) and not stop_of(pod) and selects(selector, labels_of(pod))
        ]

    def budgets_of(self, pod: Json) -> list[Json]:
        budgets = (each for each in self.neighbours if each["kind"] == "PodDisruptionBudget")
        return [each for each in budgets if selects(dig(each, "spec", "selector"), labels_of(pod))]

    def revision_of(self, pod: Json) -> Json | None:
        return next((each for each in self.revisions if uid_of(each) == controller_uid(pod)), None)

    def node_of(self, pod: Json) -> Node:
        """The pod's node. One that is not assigned yet, or no longer exists, is not ready."""
        return self.nodes.get(node_name(pod)) or Node(node_name(pod))

    def decide(
        self,
        rule: str,
        reason: Reason,
        summary: str,
        *writes: Write,
        why: Why | str = "",
        topic: str = "",
        announce_first: bool = False,
    ) -> Decision:
        """A decision whose Event goes on the workload."""
        subject = Subject(self.workload.key, self.workload.uid)
        return decide(
            rule, reason, summary, subject, *writes, why=why, topic=topic, announce_first=announce_first
        )


def _opted_out(pod: Json) -> bool:
    own = resolve(settings_of(pod))
    return "enabled" in own.sources and not own.settings.enabled
