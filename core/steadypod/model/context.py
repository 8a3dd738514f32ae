"""What is known about a pod beyond its own spec, and from that whether a second copy of it is safe."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from steadypod import marks
from steadypod.kube.objects import Json
from steadypod.kube.placement import is_pinned
from steadypod.kube.volumes import single_writer
from steadypod.model.decisions import Why
from steadypod.model.workloads import Workload
from steadypod.settings.config import Config
from steadypod.settings.levels import Annotations, Level, Resolved, settings_of
from steadypod.settings.schema import Settings


@dataclass(slots=True)
class Context:
    resolved: Resolved
    workload: Workload | None = None
    """None for a bare pod, or one whose owner is of an unknown kind."""
    shared_claims: frozenset[str] = frozenset()
    """The claims known to take several users at once."""
    settings: Settings = field(init=False)

    def __post_init__(self) -> None:
        self.settings = self.resolved.settings

    @classmethod
    def of(
        cls,
        config: Config,
        workload: Workload | None,
        namespace: Annotations | None,
        pod: Json | None = None,
        overrides: Annotations = (),
    ) -> Context:
        """For one pod or, without one, for the workload's template. It knows of no shared claim yet."""
        template, own = (workload.template_annotations, workload.annotations) if workload else ((), ())
        nearest = template if pod is None else settings_of(pod)
        return cls(config.resolve(overrides + nearest, own, namespace), workload)

    def sharing(self, claims: Iterable[str]) -> Context:
        return Context(self.resolved, self.workload, frozenset(claims))

    def exclusive_because(self, pod: Json) -> str | None:
        """Why a second copy of the pod might do harm; None if the pod is replaceable."""
        workload = self.workload
        if workload is None:
            return "it belongs to no workload that steadypod knows"
        if workload.recreate:
            return "its strategy is Recreate"
        if workload.kind in ("StatefulSet", "DaemonSet"):
            return f"it belongs to a {workload.kind}"
        if workload.max_surge == 0:
            return f"its {workload.kind} never runs an extra pod"
        if volume := single_writer(pod, self.shared_claims):
            return volume
        if self._is_lone_by_default and not workload.serves:
            return (
                "it is a lone replica with no port or readiness probe, and the workload itself did not opt in"
            )
        return None

    def is_pinned(self, pod: Json) -> bool:
        return bool(self.workload and self.workload.names_node) or is_pinned(pod)

    def stays_because(self, pod: Json) -> Why | None:
        """Why the pod is not replaced early when its node fails, while it may still be running."""
        if exclusive := self.exclusive_because(pod):
            return Why(f"a second copy may not be safe, as {exclusive}")
        if self.is_pinned(pod):
            return Why("it is pinned to its node")
        if self._is_lone_by_default:
            fix = f'if it may run twice for minutes, annotate the workload with {marks.PREFIX}enabled: "true"'
            return Why("it is a lone replica, and the workload itself did not opt in", fix)
        return None

    @property
    def _is_lone_by_default(self) -> bool:
        """Such a workload may be a singleton by accident."""
        inherited = self.resolved.sources.get("enabled") in (Level.NAMESPACE, Level.CHART)
        return inherited and self.workload is not None and self.workload.is_lone
