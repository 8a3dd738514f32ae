"""What a drill will do, settled in full before anything is touched."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from steadypod.cluster import installation
from steadypod.kube.objects import Json, name_of, quoted
from steadypod.kube.pods import is_serving
from steadypod.model.snapshot import Snapshot
from steadypod_cli.analysis.profile import PodProfile
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.cluster import Cluster
from steadypod_cli.errors import UserError
from steadypod_cli.terminal import count

_RESTARTABLE = ("Deployment", "StatefulSet", "DaemonSet")


class DrillRequest(NamedTuple):
    """The command line."""

    workload: str
    evict: bool
    timeout: int
    service: str | None
    port: str | None
    path: str
    https: bool
    grpc: bool
    rate: int
    image: str | None


@dataclass(frozen=True)
class DrillPlan:
    request: DrillRequest
    source: PodSource
    snapshot: Snapshot
    victims: list[Json]
    """The pods that will be gone when the drill is over."""
    url: str
    image: Json
    """The load container's `image` and `imagePullPolicy`."""

    @property
    def disruption(self) -> str:
        if self.request.evict:
            return f"evict pod {name_of(self.victims[0])}"
        return f"restart {count(len(self.victims), 'pod')}"


async def make(cluster: Cluster, request: DrillRequest) -> DrillPlan:
    if not (sources := (await cluster.inventory([request.workload])).sources):
        raise UserError(f"{request.workload} has no pod template of its own")
    source, snapshot = sources[0], (await cluster.snapshots(sources))[0]
    if not request.evict and (why := _cannot_restart(source)):
        raise UserError(f"{source.title} cannot be restarted, as {why}; try --evict")
    url = _url(_service(source, request.service), request)
    serving = list(filter(is_serving, snapshot.pods))
    if not serving:
        raise UserError(f"{source.title} has no ready pod; see: steadypod status {request.workload}")
    victims = serving[:1] if request.evict else serving
    return DrillPlan(request, source, snapshot, victims, url, await _image(cluster, request.image))


def _cannot_restart(source: PodSource) -> str | None:
    if source.key.kind not in _RESTARTABLE:
        return f"only a {', '.join(_RESTARTABLE[:-1])} or {_RESTARTABLE[-1]} can"
    return PodProfile(source, source.pod, services_known=True).halts_because


def _service(source: PodSource, wanted: str | None) -> Json:
    services = {
        name_of(each): each for each in source.near("Service") if each["spec"].get("clusterIP") != "None"
    }
    if not services:
        raise UserError(f"no Service with a cluster IP selects the pods of {source.title}")
    name = (
        wanted.rpartition("/")[2]
        if wanted
        else next(iter(services))
        if len(services) == 1
        else source.key.name
    )
    if name not in services:
        raise UserError(f"set --service to one that selects the pods: {', '.join(services)}")
    return services[name]


def _url(service: Json, request: DrillRequest) -> str:
    ports = [each for each in service["spec"]["ports"] if each["protocol"] == "TCP"]
    if request.port:
        chosen = [each for each in ports if request.port in (str(each["port"]), each.get("name"))]
    else:
        chosen = [
            each for each in ports if len(ports) == 1 or each.get("name") == "http" or each["port"] == 80
        ]
    if not chosen:
        choices = ", ".join(str(each.get("name") or each["port"]) for each in ports) or "it has none"
        raise UserError(f"set --port to a TCP port of Service {name_of(service)}: {choices}")
    if "://" in request.path.partition("?")[0]:
        raise UserError(f"--path takes a path such as /api, not the URL {quoted(request.path)}")
    port, address = chosen[0], service["spec"]["clusterIP"]
    secure = request.https or port["port"] == 443 or "https" in (port.get("name"), port.get("appProtocol"))
    is_grpc = request.grpc or "grpc" in (port.get("appProtocol"), port.get("name", "").partition("-")[0])
    if is_grpc and request.https:
        raise UserError("gRPC calls are made without TLS only")
    host = f"[{address}]" if ":" in address else address
    # Without $, which the kubelet would expand in the pod's command.
    path = quote(request.path.strip().removeprefix("/"), safe="/?&=%:@+,;", errors="surrogateescape")
    return f"{'grpc' if is_grpc else 'https' if secure else 'http'}://{host}:{port['port']}/{path}"


async def _image(cluster: Cluster, wanted: str | None) -> Json:
    if wanted:
        return {"image": wanted}
    webhook = await cluster.own("Deployment", installation.WEBHOOK)
    if webhook is None:
        home = cluster.scope.installed_in
        raise UserError(f"cannot see steadypod's image in namespace {home}; name it with --image")
    container = webhook["spec"]["template"]["spec"]["containers"][0]
    return {name: container[name] for name in ("image", "imagePullPolicy")}
