"""Which volumes cannot take a second pod."""

import posixpath
from collections.abc import Container

from steadypod.kube.objects import Json, dig, quoted

# Every other kind of volume is a node's disk or a block device, or is too new for us to know.
_HARMLESS = frozenset(
    {"configMap", "secret", "projected", "downwardAPI", "emptyDir", "ephemeral", "csi", "image", "gitRepo"}
    | {"nfs", "cephfs", "glusterfs", "azureFile"}
)


def single_writer(pod: Json, shared_claims: Container[str]) -> str | None:
    """Names the first such volume of the pod, in a clause."""
    for volume in pod["spec"].get("volumes") or ():
        if not _HARMLESS.isdisjoint(volume) and len(volume) <= 2:  # Its name, and one source.
            continue
        if claim := dig(volume, "persistentVolumeClaim", "claimName"):
            if claim not in shared_claims:
                return f"its claim {quoted(claim)} is not known to take several writers"
        elif (sources := volume.keys() - _HARMLESS - {"name"}) and not _stores_nothing(pod, volume):
            return f"it mounts a volume of type {quoted(min(sources))}"
    return None


def is_shared(claim: Json) -> bool:
    modes = set(dig(claim, "spec", "accessModes") or ())
    return "ReadWriteMany" in modes or modes == {"ReadOnlyMany"}


def _stores_nothing(pod: Json, volume: Json) -> bool:
    """Monitoring agents inject a hostPath for their socket, and many pods read one for the time zone."""
    if not (host_path := volume.get("hostPath")):
        return False
    if host_path.get("type") == "Socket" or posixpath.splitext(host_path.get("path", ""))[1] in (
        ".sock",
        ".socket",
    ):
        return True
    containers = (*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or ()))
    mounts = (mount for container in containers for mount in container.get("volumeMounts") or ())
    return {mount.get("readOnly") for mount in mounts if mount.get("name") == volume.get("name")} == {True}
