"""What sends traffic to a workload, and for how long it goes on doing so after a pod starts to stop."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from steadypod.kube.objects import Json, annotations_of, dig, key_of, labels_of, name_of, uid_of
from steadypod.rules.admission.drain_delay import DEFAULT_SECONDS, LOAD_BALANCER_SECONDS
from steadypod_cli.analysis import routes
from steadypod_cli.analysis.source import PodSource
from steadypod_cli.manifests.schema import GATEWAY_ROUTES

_AWS = "service.beta.kubernetes.io/aws-load-balancer-"
# These run in the cluster, and follow EndpointSlices as kube-proxy does.
_IN_CLUSTER = re.compile(
    r"nginx|traefik|haproxy|contour|kong|istio|cilium|envoy|^eg$|ambassador|emissary|apisix|caddy|skipper|gloo"
)


class Balancer(NamedTuple):
    name: str
    least: int
    """The shortest sleep that anyone has reported to be enough."""
    enough: int
    shown_by: str = ""
    is_known: bool = True
    heeds_readiness: bool = True
    """If not, a guarded stop does not take a pod out of it."""
    needs_gate: bool = False
    """Whether it is slow to register a new pod, and a rollout waits for that only under a readiness gate."""

    @property
    def advised(self) -> int:
        return max(self.enough, DEFAULT_SECONDS)

    def __str__(self) -> str:
        return f"{self.name} ({self.shown_by})" if self.shown_by else self.name


KUBE_PROXY = Balancer("kube-proxy", 3, 5)
_INGRESS = Balancer("the ingress controller", 5, 5)
_ROUTER = Balancer("the OpenShift router", 10, 10)
_NEG = Balancer("the Google Cloud load balancer", 30, 40, heeds_readiness=False)
_AZURE = Balancer("the Azure Application Gateway", 30, 40)
_ALB = Balancer("the AWS Application Load Balancer", 25, LOAD_BALANCER_SECONDS, needs_gate=True)
_NLB = Balancer("the AWS Network Load Balancer", 120, 120)
_TARGET_GROUP = Balancer("an AWS load balancer", _ALB.least, _NLB.enough, needs_gate=True)
_UNKNOWN = Balancer("the load balancer", KUBE_PROXY.least, KUBE_PROXY.enough, is_known=False)


def of(source: PodSource) -> list[Balancer]:
    """The slowest first."""
    found = [
        balancer._replace(shown_by=f"{kind} {name_of(obj)}")
        for kind, objects in source.neighbours.items()
        for obj in objects
        for balancer in _behind(obj, source)
    ]
    return sorted([KUBE_PROXY, *found], key=lambda each: (-each.enough, -each.least))


def _behind(obj: Json, source: PodSource) -> Iterator[Balancer]:
    """A balancer that sends to node ports leaves the choice of pod to kube-proxy, and so does not count."""
    if obj["kind"] == "Service":
        yield from _of_service(obj)
    elif obj["kind"] == "Route":
        yield _ROUTER
    elif obj["kind"] == "Ingress":
        yield from _of_ingress(obj, source)
    elif obj["kind"] == "TargetGroupBinding" and obj["spec"].get("targetType") != "instance":
        yield _TARGET_GROUP
    elif obj["kind"] in GATEWAY_ROUTES:
        classes = {
            key_of(each): dig(each, "spec", "gatewayClassName") or "" for each in source.near("Gateway")
        }
        yield from (_of_class(classes.get(gateway, "")) for gateway in sorted(routes.run_by(obj)))


def _of_ingress(ingress: Json, source: PodSource) -> Iterator[Balancer]:
    annotations = annotations_of(ingress)
    name = ingress["spec"].get("ingressClassName") or annotations.get("kubernetes.io/ingress.class", "")
    controllers = {name_of(each): dig(each, "spec", "controller") for each in source.near("IngressClass")}
    target = annotations.get("alb.ingress.kubernetes.io/target-type")
    balancer = _ALB if target else _of_class(controllers.get(name) or name)
    by_node_port = all(dig(each, "spec", "type") == "NodePort" for each in source.near("Service"))
    if target == "ip" or not (target or (by_node_port and balancer in (_ALB, _NEG))):
        yield balancer


def _of_class(name: str) -> Balancer:
    """By the name of an Ingress's or a Gateway's class, or of its controller."""
    if name.startswith(("gce", "gke-l7")):
        return _NEG
    if "application-gateway" in name or name.startswith("azure-alb"):
        return _AZURE
    if name.startswith("alb") or name.endswith(("aws/alb", "amazonaws.com/alb")):
        return _ALB
    if name.startswith("openshift"):
        return _ROUTER
    return _INGRESS if _IN_CLUSTER.search(name) else _UNKNOWN


def _of_service(service: Json) -> Iterator[Balancer]:
    annotations, spec = annotations_of(service), service["spec"]
    kind = annotations.get(f"{_AWS}type") or spec.get("loadBalancerClass", "")
    is_aws, is_local = "nlb" in kind or kind == "external", spec.get("externalTrafficPolicy") == "Local"
    # GKE asks for an endpoint group on every live Service, and records in the status where one is used.
    if ("cloud.google.com/neg-status" if uid_of(service) else "cloud.google.com/neg") in annotations:
        yield _NEG
    elif kind == "nlb-ip" or annotations.get(f"{_AWS}nlb-target-type") == "ip":
        yield _NLB._replace(needs_gate=True)
    elif is_local:  # A node without a pod gets requests until the balancer's health check has noticed.
        yield _NLB if is_aws else _UNKNOWN
    elif (kind and not is_aws) or "service.kubernetes.io/service-proxy-name" in labels_of(service):
        yield _UNKNOWN
