"""A decision as a Kubernetes Event."""

import hashlib
import time

from steadypod.cluster.api import api_version_of
from steadypod.kube.objects import Json, format_time
from steadypod.model.decisions import Decision, Subject


def fingerprint(decision: Decision) -> str:
    """The same for the same news, in every replica and after every restart."""
    identity = (decision.subject, decision.reason.value, decision.topic or decision.message)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


def event_for(decision: Decision, subject: Subject, component: str) -> Json:
    """Its name comes from the fingerprint, so the API server itself refuses a repeat."""
    kind, namespace, name = subject.key
    now = format_time(time.time())
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "name": f"{name[:200].rstrip('.-')}.{fingerprint(decision)}",
            "namespace": namespace or "default",
        },
        "involvedObject": {
            "apiVersion": api_version_of(kind),
            "kind": kind,
            "namespace": namespace,
            "name": name,
            "uid": subject.uid,
        },
        "type": "Warning" if decision.reason.warning else "Normal",
        "reason": decision.reason,
        "message": decision.message,
        "source": {"component": component},
        "reportingComponent": component,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
