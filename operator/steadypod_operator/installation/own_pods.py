"""The leader's regular look at steadypod's own pods."""

import socket
import time
from collections.abc import Mapping

from steadypod.cluster.api import Api
from steadypod.cluster.executor import Executor
from steadypod.cluster.installation import Installation
from steadypod.kube.selectors import as_query
from steadypod.model.nodes import Node
from steadypod.rules.installation import own_pods

POLL_SECONDS = 2
_CANDIDATES = 100


async def tend(api: Api, installation: Installation, executor: Executor, nodes: Mapping[str, Node]) -> None:
    pods = await installation.pods()
    await executor.run(own_pods.budget_changes(pods, nodes))
    if pod := own_pods.crowded(pods, socket.gethostname(), time.time()):
        allowed = as_query({"matchLabels": pod["spec"].get("nodeSelector")})
        candidates = await api.list(
            "Node", labels=allowed, fields="spec.unschedulable=false", limit=_CANDIDATES
        )
        await executor.run(filter(None, [own_pods.parting(pod, candidates)]))
