"""Which objects are of a kind that is read here."""

from difflib import get_close_matches

from steadypod.kube.kinds import API_VERSIONS
from steadypod.kube.objects import Json, quoted
from steadypod_cli.manifests.located import InputError, locate
from steadypod_cli.manifests.schema import GROUPS


def matters(obj: Json) -> bool:
    """Whether the object is of a kind that is read here, and not a namesake from another group."""
    kind, version = obj.get("kind"), obj.get("apiVersion")
    if not isinstance(kind, str):
        raise InputError(locate(obj, "kind"), "an object has no kind")
    if kind not in GROUPS:
        _refuse_misspelling(obj, kind, version)
        return False
    if not isinstance(version, str):
        raise InputError(locate(obj, "apiVersion"), f"a {kind} has no apiVersion")
    if kind == "DeploymentConfig" and version == "v1":  # OpenShift's older name for its group.
        obj["apiVersion"] = version = API_VERSIONS[kind]
    group = version.rpartition("/")[0]
    if group.lower() in ("", "extensions", GROUPS[kind]) and group != GROUPS[kind]:
        cause = f"Kubernetes serves no {kind} in {quoted(version)}; use {GROUPS[kind]}/v1".replace(" /", " ")
        raise InputError(locate(obj, "apiVersion"), cause)
    return group == GROUPS[kind]


def _refuse_misspelling(obj: Json, kind: str, version: object) -> None:
    """A workload that was passed over in silence would look like a clean one."""
    if (version == "apps/v1" and kind != "ControllerRevision") or (
        version == "v1" and kind.capitalize() in GROUPS
    ):
        [nearest] = get_close_matches(kind[:100].capitalize(), GROUPS, n=1, cutoff=0)
        raise InputError(locate(obj, "kind"), f"there is no kind {quoted(kind)}; the nearest is {nearest}")
