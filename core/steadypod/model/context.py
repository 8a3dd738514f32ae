"""What is known about a pod beyond its own spec, and from that whether a second copy of it is safe."""

from collections.abc import Iterable
from dataclasses import dataclass

from steadypod.kube.objects import Json, annotations_of, dig, quoted
from steadypod.model.workloads import Workload
from steadypod.settings.config import Config
from steadypod.settings.levels import Annotations, Level, Resolved, pick
from steadypod.settings.schema import Settings

# Every other kind of volume is a node's disk or a block device, or is too new for us to know.
_HARMLESS_VOLUMES = frozenset(
    {"configMap", "secret", "projected", "downwardAPI", "emptyDir", "ephemeral", "csi", "image", "gitRepo"}
    | {"nfs", "cephfs", "glusterfs", "azureFile"}
)


@dataclass(frozen=True, slots=True)
class Context:
    resolved: Resolved
    workload: Workload | None = None
    """None for a bare pod, or one whose owner is of an unknown kind."""
    shared_claims: frozenset[str] = frozenset()
    """The claims known to take several users at once."""

    @classmethod
    def of(
        cls,
        config: Config,
        workload: Workload | None,
        namespace: Annotations | None,
        pod: Json | None = None,
        overrides: Annotations = (),
    ) -> "Context":
        """For one pod or, without one, for the workload's template. It knows of no shared claim yet."""
        if pod is not None:
            nearest = pick(annotations_of(pod))
        else:
            nearest = workload.template_annotations if workload else ()
        own = workload.annotations if workload else ()
        return cls(config.resolve(overrides + nearest, own, namespace), workload)

    def sharing(self, claims: Iterable[str]) -> "Context":
        return Context(self.resolved, self.workload, frozenset(claims))

    @property
    def settings(self) -> Settings:
        return self.resolved.settings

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
        for volume in pod["spec"].get("volumes") or ():
            if claim := dig(volume, "persistentVolumeClaim", "claimName"):
                if claim not in self.shared_claims:
                    return f"its claim {quoted(claim)} is not known to take several writers"
            elif sources := {source for source in volume if source != "name"} - _HARMLESS_VOLUMES:
                return f"it mounts a volume of type {quoted(min(sources))}"
        if workload.replicas <= 1 and self.resolved.sources.get("enabled") in (Level.NAMESPACE, Level.CHART):
            return "it is a lone replica, and the workload itself did not opt in"
        return None


def is_shared(claim: Json) -> bool:
    modes = set(dig(claim, "spec", "accessModes") or ())
    return "ReadWriteMany" in modes or modes == {"ReadOnlyMany"}
