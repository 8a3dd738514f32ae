"""What sends traffic to a workload, and for how long it goes on doing so after a pod starts to stop."""

from typing import NamedTuple

from steadypod.kube.objects import Json, annotations_of, dig, name_of, uid_of
from steadypod.rules.admission.drain_delay import DEFAULT_SECONDS, LOAD_BALANCER_SECONDS
from steadypod_cli.analysis.inventory import PodSource

_AWS = "service.beta.kubernetes.io/aws-load-balancer-"


class Balancer(NamedTuple):
    name: str
    least: int
    """The shortest sleep that anyone has reported to be enough."""
    enough: int
    shown_by: str = ""

    @property
    def advised(self) -> int:
        return max(self.enough, DEFAULT_SECONDS)

    def __str__(self) -> str:
        return f"{self.name} ({self.shown_by})" if self.shown_by else self.name


KUBE_PROXY = Balancer("kube-proxy", 3, 5)
_INGRESS = Balancer("the ingress controller", 5, 5)
_ROUTER = Balancer("the OpenShift router", 10, 10)
_NEG = Balancer("the Google Cloud load balancer", 30, 40)
_GATEWAY = Balancer("the Azure Application Gateway", 30, 40)
_ALB = Balancer("the AWS Application Load Balancer", 25, LOAD_BALANCER_SECONDS)
_NLB = Balancer("the AWS Network Load Balancer", 120, 120)


def slowest(source: PodSource) -> Balancer:
    by_node_port = all(dig(each, "spec", "type") == "NodePort" for each in source.near("Service"))
    found = [
        balancer._replace(shown_by=f"{obj['kind']} {name_of(obj)}")
        for obj in source.neighbours
        if (balancer := _behind(obj, by_node_port=by_node_port))
    ]
    return max(found, key=lambda each: (each.enough, each.least), default=KUBE_PROXY)


def _behind(obj: Json, *, by_node_port: bool) -> Balancer | None:
    """A balancer that sends to node ports leaves the choice of pod to kube-proxy, and so does not count."""
    annotations, spec = annotations_of(obj), obj["spec"]
    if obj["kind"] == "Route":
        return _ROUTER
    if obj["kind"] == "Ingress":
        kind = spec.get("ingressClassName") or annotations.get("kubernetes.io/ingress.class", "")
        target = annotations.get("alb.ingress.kubernetes.io/target-type")
        if kind.startswith("alb") or target:
            return _ALB if target == "ip" or not (target or by_node_port) else None
        if kind.startswith("gce"):
            return None if by_node_port else _NEG
        return _GATEWAY if "application-gateway" in kind else _INGRESS
    # GKE asks for an endpoint group on every live Service, and records in the status where one is used.
    if ("cloud.google.com/neg-status" if uid_of(obj) else "cloud.google.com/neg") in annotations:
        return _NEG
    kind = annotations.get(f"{_AWS}type") or spec.get("loadBalancerClass", "")
    direct = kind == "nlb-ip" or annotations.get(f"{_AWS}nlb-target-type") == "ip"
    local = spec.get("externalTrafficPolicy") == "Local" and ("nlb" in kind or kind == "external")
    return _NLB if direct or local else None
