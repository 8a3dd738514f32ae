"""The names of all that steadypod stores in a cluster. Every later release must still read them."""

PREFIX = "steadypod.dev/"

ENABLED = f"{PREFIX}enabled"
"""Set by users, as an annotation or a label."""

APPLIED = f"{PREFIX}applied"
"""Annotation on a pod: what admission changed, and from what."""

HANDOVER = f"{PREFIX}handover"
"""Label on a pod whose handover is under way, and the annotation that holds its details."""

STOPPING = f"{PREFIX}stopping"
"""Annotation on a pod whose deletion is being delayed. Its HANDOVER label then has the value "stopping"."""

GUARDED = f"{PREFIX}guarded"
"""Annotation on a pod whose sleep is too short, so that its deletion is sent to the webhook all the same."""

WOKEN = f"{PREFIX}woken"
"""Annotation on an old ReplicaSet: when it was touched to wake the Deployment controller."""

WAITS_FOR = f"{PREFIX}waits-for"
"""Annotation on a ReplicaSet that cannot create pods: how many stopping pods may be holding its quota."""

SILENT = "status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent"
"""Taint on a silent node. Its value is the Unix time from which replacement pods may be started.

The prefix keeps Cluster Autoscaler from copying it into its template for new nodes.
"""

SILENT_KEYS = (SILENT, f"{PREFIX}silent")
"""All keys of that taint. Release 0.1.0 set the second."""

LOST = f"{PREFIX}lost"
"""Annotation on an operator replica's own Lease: the nodes that it has lost, with spaces between them."""

BULLETIN = "steadypod-agent"
"""The Lease by which the operator instructs the agents."""

BULLETIN_SECONDS = 2
"""How often the operator writes that Lease again, for as long as it holds."""

WITHDRAWN = f"{PREFIX}withdrawn"
"""Annotation on that Lease: the addresses of pods that have just left their Services, likewise."""

NOT_READY_REASON = "NodeSilent"
"""Reason in the conditions of a pod that was marked not ready because its node is silent."""

UNBUDGETED = f"{PREFIX}unbudgeted"
"""Label on one of steadypod's own pods, which takes it out of its disruption budget."""

PING = f"{PREFIX}ping"
"""Label in a dry run on steadypod's ConfigMap. The webhook changes its value from "asked" to "answered"."""

UNREACHABLE = f"{PREFIX}webhook-unreachable"
"""Annotation on that ConfigMap: why the API server cannot call the webhook."""

SETTLING_UNTIL = f"{PREFIX}settling-until"
"""Annotation on that ConfigMap: the time at which the pause that `steadypod settle` made ends by itself."""

ANNOTATIONS = frozenset({APPLIED, HANDOVER, STOPPING, GUARDED, WOKEN, WAITS_FOR})
