"""Something that makes pods, with all that was found to bear on it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, Key, key_of
from steadypod.model.context import Context
from steadypod_cli.analysis.templates import pod_of
from steadypod_cli.manifests.located import Location, locate

TEMPLATE_PATHS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*API_VERSIONS, "Job"), ("spec", "template")),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    "Pod": (),
}


class Company(NamedTuple):
    """The workloads that one Service or budget selects."""

    workloads: int
    """Those that have pods."""
    replicas: int
    uncountable: Key | None
    """One whose kind has no replicas that a budget could count."""

    @classmethod
    def of(cls, sources: list[PodSource]) -> Company:
        lasting = [each for each in sources if not each.key.kind.endswith("Job")]
        return cls(
            len({each.key for each in lasting if each.context.workload and each.replicas}),
            sum(each.replicas for each in lasting),
            next((each.key for each in sources if each.key.kind in ("Job", "CronJob", "DaemonSet")), None),
        )


@dataclass(eq=False)
class PodSource:
    obj: Json
    template_holder: Json
    """The object itself, or the Deployment whose template a Rollout borrows."""
    home: Json
    """Its Namespace, or nothing if that was not given."""
    template: Json
    context: Context
    opted_in: Context
    """The context as it would be with the workload opted in."""
    claims: list[Json]
    """Those of its claims that were given."""
    has_quota: bool
    neighbours: dict[str, list[Json]] = field(default_factory=dict)
    """By kind: the Services and budgets that select its pods, and what leads to those Services."""
    companions: dict[Key, Company] = field(default_factory=dict)
    """All that each of those Services and budgets selects."""
    member_services: list[Json] = field(default_factory=list)
    """The Services that select a single member of a StatefulSet."""
    has_ready_path: bool | None = None
    """Whether a running pod was seen to have /readyz; None if none was asked."""

    @cached_property
    def key(self) -> Key:
        key = key_of(self.obj)
        return key._replace(name=key.name or self.obj["metadata"]["generateName"])

    @cached_property
    def pod(self) -> Json:
        return pod_of(self.obj, self.template)

    @property
    def title(self) -> str:
        return f"{self.key.kind} {self.key.namespace}/{self.key.name}"

    @property
    def protected(self) -> bool:
        return self.context.settings.enabled and not self.context.settings.dry_run

    @property
    def replicas(self) -> int:
        workload = self.context.workload
        return workload.replicas if workload else 1

    def near(self, kind: str) -> list[Json]:
        return self.neighbours.get(kind) or []

    def locate_in_template(self, *steps: str | int) -> Location | None:
        return locate(self.template_holder, *TEMPLATE_PATHS[self.template_holder["kind"]], *steps)
