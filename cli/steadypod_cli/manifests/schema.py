"""The types of the fields that the rules read. In a cluster the API server vouches for them; here we must.

Other fields pass unseen. Of several wrong fields, the one that is declared first is reported. Write `Items`
and `Labels`, not `list` and `dict`, which would collect an error for every wrong item.
"""

import re
from functools import cache
from typing import Annotated, Any, NamedTuple, Required, TypedDict, TypeVar

from pydantic import FailFast, Field, PlainValidator
from pydantic_core import PydanticCustomError

from steadypod.kube.kinds import API_VERSIONS


class Wanted(NamedTuple):
    """What a field takes, as an error tells it."""

    description: str
    any_text: bool = False
    number: bool = False


def _matching(pattern: str, wanted: Wanted) -> PlainValidator:
    # A union of int and str would give two errors, and add the member's name to their `loc`.
    fits = re.compile(pattern).fullmatch

    def check(value: object) -> object:
        if (type(value) is str and fits(value)) or (wanted.number and type(value) is int):
            return value
        raise PydanticCustomError("wrong_form", "wrong form", {"wanted": wanted})

    return PlainValidator(check)


_NAME = Wanted("text of at most 512 characters", any_text=True)
_AMOUNT = Wanted('a whole number, or a percentage such as "25%"', number=True)
_PORT = Wanted("a port's number or name", number=True)
_OPERATOR = Wanted("In, NotIn, Exists or DoesNotExist")
_T = TypeVar("_T")

Items = Annotated[list[_T], FailFast()]
Labels = Annotated[dict[str, str], FailFast()]
Name = Annotated[str, _matching(r"(?s)(?!.*\{\{).{0,512}", _NAME)]
Amount = Annotated[int | str, _matching(r"[0-9]{1,9}%", _AMOUNT)]
Port = Annotated[int | str, _matching(r"[\w-]{1,63}", _PORT)]
Operator = Annotated[str, _matching("In|NotIn|Exists|DoesNotExist", _OPERATOR)]


class Owner(TypedDict, total=False):
    apiVersion: str
    kind: Required[str]
    name: Required[str]
    uid: str


class Metadata(TypedDict, total=False):
    name: Name
    generateName: Name
    namespace: Name
    uid: str
    labels: Labels
    annotations: Labels
    ownerReferences: Items[Owner]


class Reference(TypedDict, total=False):
    kind: Required[str]
    name: Required[str]


class Named(TypedDict, total=False):
    name: str
    namespace: str


class LabelRequirement(TypedDict, total=False):
    key: Required[str]
    operator: Required[Operator]
    values: Items[str]


class Selector(TypedDict, total=False):
    matchLabels: Labels
    matchExpressions: Items[LabelRequirement]


class Exec(TypedDict, total=False):
    command: Items[str]


class HttpGet(TypedDict, total=False):
    path: str
    port: Port
    scheme: str


class TcpSocket(TypedDict, total=False):
    port: Port


class Grpc(TypedDict, total=False):
    port: int


class Sleep(TypedDict, total=False):
    seconds: int


class Handler(TypedDict, total=False):
    exec: Exec
    httpGet: HttpGet
    tcpSocket: TcpSocket
    grpc: Grpc
    sleep: Sleep


class Probe(Handler, total=False):
    initialDelaySeconds: int
    timeoutSeconds: int
    periodSeconds: int
    successThreshold: int
    failureThreshold: int
    terminationGracePeriodSeconds: int


class Lifecycle(TypedDict, total=False):
    preStop: Handler


class ContainerPort(TypedDict, total=False):
    name: str
    containerPort: Required[int]
    protocol: str
    hostPort: int


class VolumeMount(TypedDict, total=False):
    name: str
    readOnly: bool


class Resources(TypedDict, total=False):
    limits: dict[str, Any]


class Container(TypedDict, total=False):
    name: Required[Name]
    image: Name
    restartPolicy: str
    ports: Items[ContainerPort]
    lifecycle: Lifecycle
    readinessProbe: Probe
    livenessProbe: Probe
    startupProbe: Probe
    volumeMounts: Items[VolumeMount]
    resources: Resources


class ReadinessGate(TypedDict, total=False):
    conditionType: str


class Toleration(TypedDict, total=False):
    key: str
    operator: str
    effect: str
    tolerationSeconds: int
    value: str


class ClaimSource(TypedDict, total=False):
    claimName: Required[str]


class HostPath(TypedDict, total=False):
    path: str
    type: str


class Volume(TypedDict, total=False):
    name: str
    persistentVolumeClaim: ClaimSource
    hostPath: HostPath


class NodeRequirement(TypedDict, total=False):
    key: str
    operator: str
    values: Items[str]


class NodeSelectorTerm(TypedDict, total=False):
    matchExpressions: Items[NodeRequirement]
    matchFields: Items[NodeRequirement]


class NodeSelector(TypedDict, total=False):
    nodeSelectorTerms: Items[NodeSelectorTerm]


class NodeAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector


class PodAffinityTerm(TypedDict, total=False):
    labelSelector: Selector
    topologyKey: Required[str]


class PodAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: Items[PodAffinityTerm]


class Affinity(TypedDict, total=False):
    nodeAffinity: NodeAffinity
    podAffinity: PodAffinity
    podAntiAffinity: PodAffinity


class PodSpec(TypedDict, total=False):
    containers: Required[Annotated[Items[Container], Field(min_length=1)]]
    initContainers: Items[Container]
    terminationGracePeriodSeconds: int
    restartPolicy: str
    nodeName: str
    readinessGates: Items[ReadinessGate]
    tolerations: Items[Toleration]
    volumes: Items[Volume]
    nodeSelector: Labels
    affinity: Affinity
    topologySpreadConstraints: Items[dict[str, Any]]


class PodTemplate(TypedDict, total=False):
    metadata: Metadata
    spec: Required[PodSpec]


class Pace(TypedDict, total=False):
    maxSurge: Amount
    maxUnavailable: Amount


class Canary(Pace, total=False):
    trafficRouting: dict[str, Any]
    steps: Items[dict[str, Any]]


class BlueGreen(TypedDict, total=False):
    scaleDownDelaySeconds: int


class Strategy(TypedDict, total=False):
    type: str
    rollingUpdate: Pace
    rollingParams: Pace
    canary: Canary
    blueGreen: BlueGreen


class ClaimTemplate(TypedDict, total=False):
    metadata: Metadata


class Replicated(TypedDict, total=False):
    replicas: int
    selector: Selector
    strategy: Strategy
    updateStrategy: Strategy
    minReadySeconds: int


class WorkloadSpec(Replicated, total=False):
    template: Required[PodTemplate]
    volumeClaimTemplates: Items[ClaimTemplate]


class ControllerSpec(WorkloadSpec, total=False):
    selector: Labels  # type: ignore[misc]  # These kinds are older than matchLabels.


class RolloutSpec(Replicated, total=False):
    template: PodTemplate
    workloadRef: Reference


class JobSpec(TypedDict, total=False):
    template: Required[PodTemplate]


class JobTemplate(TypedDict, total=False):
    spec: Required[JobSpec]


class CronJobSpec(TypedDict, total=False):
    jobTemplate: Required[JobTemplate]


class UnreadSpec(TypedDict, total=False):
    pass


class ClaimSpec(TypedDict, total=False):
    accessModes: Items[str]


class ServicePort(TypedDict, total=False):
    name: str
    port: int
    targetPort: Port


class ServiceSpec(TypedDict, total=False):
    selector: Labels
    ports: Items[ServicePort]
    type: str
    clusterIP: str
    loadBalancerClass: str
    externalTrafficPolicy: str
    internalTrafficPolicy: str


class BudgetSpec(TypedDict, total=False):
    selector: Selector
    minAvailable: Amount
    maxUnavailable: Amount


class ScaleTarget(TypedDict, total=False):
    kind: str
    name: Required[str]


class AutoscalerSpec(TypedDict, total=False):
    scaleTargetRef: Required[ScaleTarget]
    minReplicas: int
    minReplicaCount: int


class RouteSpec(TypedDict, total=False):
    to: Named
    alternateBackends: Items[Named]


class GatewayRule(TypedDict, total=False):
    backendRefs: Items[Named]


class GatewayRouteSpec(TypedDict, total=False):
    parentRefs: Items[Named]
    rules: Items[GatewayRule]


class ClassSpec(TypedDict, total=False):
    gatewayClassName: str
    controller: str


class BindingSpec(TypedDict, total=False):
    serviceRef: Named
    targetType: str


class Backend(TypedDict, total=False):
    service: Named


class IngressPath(TypedDict, total=False):
    backend: Backend


class IngressHttp(TypedDict, total=False):
    paths: Items[IngressPath]


class IngressRule(TypedDict, total=False):
    http: IngressHttp


class IngressSpec(TypedDict, total=False):
    ingressClassName: str
    defaultBackend: Backend
    rules: Items[IngressRule]


GATEWAY_ROUTES = ("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
SPECS: dict[tuple[str, str], type] = {
    **{(version.rpartition("/")[0], kind): WorkloadSpec for kind, version in API_VERSIONS.items()},
    ("", "ReplicationController"): ControllerSpec,
    ("apps.openshift.io", "DeploymentConfig"): ControllerSpec,
    ("argoproj.io", "Rollout"): RolloutSpec,
    ("", "Pod"): PodSpec,
    ("batch", "Job"): JobSpec,
    ("batch", "CronJob"): CronJobSpec,
    ("", "Namespace"): UnreadSpec,
    ("", "PersistentVolumeClaim"): ClaimSpec,
    ("", "ResourceQuota"): UnreadSpec,
    ("", "Service"): ServiceSpec,
    ("policy", "PodDisruptionBudget"): BudgetSpec,
    ("autoscaling", "HorizontalPodAutoscaler"): AutoscalerSpec,
    ("route.openshift.io", "Route"): RouteSpec,
    ("networking.k8s.io", "Ingress"): IngressSpec,
    ("networking.k8s.io", "IngressClass"): ClassSpec,
    ("gateway.networking.k8s.io", "Gateway"): ClassSpec,
    **{("gateway.networking.k8s.io", kind): GatewayRouteSpec for kind in GATEWAY_ROUTES},
    ("elbv2.k8s.aws", "TargetGroupBinding"): BindingSpec,
    ("keda.sh", "ScaledObject"): AutoscalerSpec,
}
GROUPS = {kind: group for group, kind in SPECS}
OTHER_GROUPS = {"TargetGroupBinding": "eks.amazonaws.com"}
"""EKS Auto Mode has the same kind under another name."""


@cache
def object_with(spec: type) -> Any:
    """The type of a whole object that has such a spec."""
    fields = {
        "metadata": Required[Metadata],
        "spec": spec if spec in (UnreadSpec, ClassSpec) else Required[spec],
    }
    return TypedDict("Object", fields, total=False)  # type: ignore[operator]
