"""`check --cluster`: live workloads, and what their running pods answer."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import quote

from steadypod.cluster.api import Api, ApiError, path_of
from steadypod.kube.objects import Key, dig, name_of
from steadypod.kube.pods import is_serving, port_number
from steadypod.kube.selectors import as_query
from steadypod.model.workloads import selector_of
from steadypod_cli.analysis.findings.probes import READY_PATH, liveness_style_path
from steadypod_cli.analysis.inventory import Inventory
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.check.assessment import CheckReport, assess
from steadypod_cli.cluster import Cluster, with_cluster
from steadypod_cli.concurrency import each
from steadypod_cli.options import Scope
from steadypod_cli.terminal import complain

_CANDIDATES = 10


def check_cluster(scope: Scope, references: Sequence[str], ignored: Collection[str]) -> CheckReport:
    async def work(cluster: Cluster) -> tuple[Inventory, bool]:
        inventory = await cluster.inventory(references)
        profiles = (PodProfile(source, source.pod, services_known=True) for source in inventory.sources)
        curious = [
            profile
            for profile in profiles
            if liveness_style_path(profile) or (profile.serves and not profile.readiness_probe)
        ]
        try:
            await each(_ask_a_pod(cluster.api, profile) for profile in curious)
        except ApiError as error:
            complain(f"not trying {READY_PATH} on pods: {error}", "warning")
        return inventory, cluster.config.agent

    inventory, has_agent = with_cluster(scope, work)
    return replace(assess(inventory, ignored, services_known=True), has_agent=has_agent)


async def _ask_a_pod(api: Api, profile: PodProfile) -> None:
    source, probe = profile.source, dig(profile.app, "readinessProbe", "httpGet") or {}
    port = port_number(profile.app, probe.get("port") or profile.port)
    if port is None:
        return
    labels = as_query(selector_of(source.obj))
    pods = await api.list("Pod", source.key.namespace, labels=labels, limit=_CANDIDATES)
    if (pod := next(filter(is_serving, pods), None)) is None:
        return
    target = f"{probe.get('scheme', 'http').lower()}:{name_of(pod)}:{port}"
    proxy = f"{path_of(Key('Pod', source.key.namespace, ''))}/{quote(target, safe=':')}/proxy"
    status = await _status(api, proxy + READY_PATH)
    if status == HTTPStatus.NOT_FOUND:
        source.has_ready_path = False
    elif status == HTTPStatus.OK:
        # Many apps answer every path, and then the first answer proves nothing.
        control = await _status(api, f"{proxy}/steadypod-{secrets.token_hex(4)}")
        source.has_ready_path = (control != HTTPStatus.OK) if control else None


async def _status(api: Api, path: str) -> int:
    try:
        await api.request("GET", path)
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN and error.from_api_server:
            raise
        return error.status
    return HTTPStatus.OK
