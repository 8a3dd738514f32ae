"""The names of all that steadypod stores in a cluster. Every later release must still read them."""

PREFIX = "steadypod.dev/"

APPLIED = f"{PREFIX}applied"
"""Annotation on a pod: what admission changed, and from what."""

HANDOVER = f"{PREFIX}handover"
"""Label on a pod whose handover is under way, and the annotation that holds its details."""

WOKEN = f"{PREFIX}woken"
"""Annotation on an old ReplicaSet: when it was touched to wake the Deployment controller."""

SILENT = f"{PREFIX}silent"
"""Taint on a silent node. Its value is the Unix time from which replacement pods may be started."""

NOT_READY_REASON = "NodeSilent"
"""Reason of the Ready condition of a pod that was marked not ready because its node is silent."""

UNBUDGETED = f"{PREFIX}unbudgeted"
"""Label on one of steadypod's own pods, which takes it out of its disruption budget."""

ANNOTATIONS = frozenset({APPLIED, HANDOVER, WOKEN})
