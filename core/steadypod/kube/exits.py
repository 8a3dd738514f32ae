"""When and why a pod or container died."""

from steadypod.kube.objects import Json, dig, parse_time, quoted
from steadypod.kube.pods import container_statuses, node_name


def died_at(pod: Json) -> float:
    times = [
        dig(pod, "metadata", "creationTimestamp"),
        *(dig(status, "state", "terminated", "finishedAt") for status in container_statuses(pod)),
        *(condition.get("lastTransitionTime") for condition in dig(pod, "status", "conditions") or ()),
    ]
    return max(map(parse_time, times))


def cause_of_death(pod: Json) -> str:
    status = pod["status"]
    parts = [f"{status.get('reason') or status['phase']} on node {node_name(pod) or '(none)'}"]
    if explanation := status.get("message") or _disruption(pod):
        parts.append(quoted(explanation.strip(), 200))
    return "; ".join(parts + last_exits(pod)[:3])


def last_exits(pod: Json) -> list[str]:
    """How each container last ended, failures first."""
    exits = [
        (ended.get("exitCode"), status["name"], ended.get("reason") or "no reason given")
        for status in container_statuses(pod)
        if (ended := dig(status, "state", "terminated") or dig(status, "lastState", "terminated"))
    ]
    exits.sort(key=lambda each: each[0] == 0)
    return [f"container {name} exited with code {code} ({reason})" for code, name, reason in exits]


def _disruption(pod: Json) -> str | None:
    conditions = dig(pod, "status", "conditions") or ()
    return next((each.get("message") for each in conditions if each["type"] == "DisruptionTarget"), None)
