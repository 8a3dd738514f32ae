"""Generated pods, which are valid, and generated annotations, which need not make any sense."""

import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from steadypod import marks
from steadypod.kube.kinds import API_VERSIONS
from steadypod.model.context import Context
from steadypod.model.workloads import Workload
from steadypod.settings.levels import OPENSHIFT_LIVENESS_GRACE, pick, resolve
from steadypod.settings.schema import NAMES
from tests.rules.admission import builders as b


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def one_of(*values):
    return st.sampled_from(values)


_PORTS = one_of(None, {"http": 8080}, {"http": 8080, "metrics": 9090}, {"grpc": 9000})
_HANDLERS = one_of(
    b.http(),
    b.http("healthz", "http", scheme="HTTPS", httpHeaders=[{"name": "Host", "value": "shop"}]),
    b.http("/app-health/app/readyz", 15020),
    b.tcp(),
    b.tcp("http"),
    {"grpc": {"port": 9000, "service": ""}},
    b.command("true"),
)
_TIMINGS = st.sampled_from(
    [
        {"period": period, "threshold": threshold, "timeout": timeout}
        for period in (10, 1, 60, 2**31 - 1)
        for threshold in (3, 1, 10)
        for timeout in (1, 5, 90)
    ]
)
_TOLERATIONS = one_of(
    [b.toleration(b.NOT_READY), b.toleration(b.UNREACHABLE)],
    [b.toleration(b.UNREACHABLE, 600), b.toleration(b.NOT_READY)],
    [
        {"key": b.NOT_READY, "operator": "Exists", "effect": "NoSchedule"},
        b.toleration(b.NOT_READY),
        b.toleration(b.UNREACHABLE),
        b.toleration(b.UNREACHABLE),
    ],
    [{"operator": "Exists"}],
)
_SENSIBLE = {
    "drain-seconds": one_of("0", "1", "5", "45s", "1h"),
    "readiness-path": one_of("/readyz", "ready?full=1"),
    "readiness-port": one_of("8080", "http", "grpc", "65535"),
    "unready-seconds": one_of("1", "10", "2m"),
    "liveness-grace-seconds": one_of("1", "10", "1d"),
    "failover-seconds": one_of("0", "45", "300", "1d"),
}
_KEYS = st.sampled_from(
    [*(marks.PREFIX + name for name in NAMES), OPENSHIFT_LIVENESS_GRACE, "steadypod.dev/x"]
)
_TEXT = st.text(max_size=12) | st.text("0123456789.-+e smhd/%:", max_size=8) | one_of("9" * 256, "x" * 999)

sensible_annotations = st.fixed_dictionaries(
    {}, optional={marks.PREFIX + name: values for name, values in _SENSIBLE.items()}
)
arbitrary_annotations = st.dictionaries(_KEYS | st.text(max_size=20), _TEXT, max_size=4)


@st.composite
def containers(draw, name, grace=30):
    fields = {}
    for kind in ("readinessProbe", "livenessProbe", "startupProbe"):
        if draw(st.booleans()):
            own = None if kind == "readinessProbe" else draw(one_of(None, 1, 20, 2**63 - 1))
            fields[kind] = b.probe(draw(_HANDLERS), grace=own, **draw(_TIMINGS))
    lifecycle = draw(one_of(None, {}, {"postStart": b.command("await")}))
    if lifecycle is not None:
        fields["lifecycle"] = lifecycle
    hooks = [None] * 5 + [b.command("sh", "-c", "sleep 25"), b.command("sleep", "9h"), b.http("/quit")]
    hooks += [b.sleep(seconds) for seconds in (1, 10, grace) if 0 < seconds <= grace]
    return b.container(name, hook=draw(st.sampled_from(hooks)), ports=draw(_PORTS), **fields)


@st.composite
def pods(draw):
    grace = draw(one_of(30, 0, 1, 5, 40, 500, 2**63 - 5, 2**63 - 1))
    names = draw(one_of(["app"], ["app", "db"], ["istio-proxy", "app"], ["app", "db", "log"]))
    spec = {"tolerations": draw(_TOLERATIONS)}
    if draw(st.booleans()):
        spec["initContainers"] = [b.container("init"), draw(containers("side", grace)) | b.sidecar("side")]
    spec |= draw(
        one_of(
            {},
            {"readinessGates": [b.AWS_GATE]},
            {"volumes": [{"name": "disk", "hostPath": {"path": "/data"}}]},
            {"os": {"name": "windows"}},
        )
    )
    metadata = draw(one_of({}, {"annotations": {"team": "shop"}}))
    return b.pod(*(draw(containers(name, grace)) for name in names), grace=grace, metadata=metadata, **spec)


@st.composite
def forged(draw, pod):
    """The pod with a record that is garbage, or that claims the pod's own values as steadypod's work."""
    junk = one_of(None, 0, 1, 29, -5, True, 1.5, 2**63, "30", [], {}, b.sleep(3))
    if draw(st.integers(0, 4)) == 4:
        return b.with_record(pod, draw(st.text(max_size=8) | junk.map(json.dumps)))
    claims = {b.GRACE: b.grace_of(pod)}
    for each, hook in zip(pod["spec"]["containers"], b.hooks_of(pod), strict=True):
        name = f"containers[{each['name']}]"
        claims[f"{name}.lifecycle.preStop"] = hook
        claims[f"{name}.readinessProbe"] = each.get("readinessProbe")
        claims[f"{name}.livenessProbe.{b.GRACE}"] = each.get("livenessProbe", {}).get(b.GRACE)
    record = {field: (draw(junk), draw(st.just(value) | junk)) for field, value in claims.items()}
    return b.with_record(pod, record)


_WORKLOADS = one_of(
    *(Workload.of(b.workload(kind)) for kind in API_VERSIONS),
    Workload.of(b.workload(strategy=b.RECREATE)),
    None,
)


@st.composite
def contexts(draw):
    levels = draw(arbitrary_annotations), draw(sensible_annotations), b.annotations(enabled=True)
    return Context(resolve(*map(pick, levels)), draw(_WORKLOADS))


forged_pods = pods().flatmap(forged)
