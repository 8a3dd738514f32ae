"""The settings: their names, types, ranges and defaults."""

from pydantic import BaseModel, ConfigDict, Field

from steadypod.settings.values import Port, Seconds, Switch, UrlPath

HOUR = 3600
DAY = 24 * HOUR


class Settings(BaseModel):
    """Every setting. The reference page and the chart's schema are generated from this model."""

    model_config = ConfigDict(frozen=True, alias_generator=lambda name: name.replace("_", "-"))

    enabled: Switch = Field(False, description="Opt in, or out inside an opted-in namespace.")
    dry_run: Switch = Field(False, description="Report what would be done, and change nothing.")
    drain_seconds: Seconds | None = Field(
        None,
        le=HOUR,
        description="Time that a stopping pod keeps serving; 0 is off. Unset, it is 10, which covers "
        "kube-proxy and in-cluster routers; 60 with a cloud load balancer's readiness gate; and 0 under "
        "Recreate and for an exclusive lone replica, where a delay saves no request.",
    )
    readiness_path: UrlPath | None = Field(
        None, description="Point the readiness probe at this path, or add a probe. Never guessed."
    )
    readiness_port: Port | None = Field(
        None, description="Point the readiness probe at this port, by number or name, or add a probe."
    )
    unready_seconds: Seconds | None = Field(
        None, ge=1, le=HOUR, description="Longest time from failing the readiness probe to NotReady."
    )
    liveness_grace_seconds: Seconds | None = Field(
        None, ge=1, le=DAY, description="Time that a hung container gets after SIGTERM."
    )
    failover_seconds: Seconds | None = Field(
        None,
        le=DAY,
        description="Toleration of a not-ready or unreachable node. Unset, it is 30 for pods that are "
        "replaced early, and the others keep Kubernetes' 300.",
    )
    fast_failover: Switch = Field(True, description="Act on a silent node before Kubernetes does.")
    surge: Switch = Field(True, description="Start the replacement before an eviction.")
    surge_timeout_seconds: Seconds | None = Field(
        None,
        ge=1,
        le=HOUR,
        description="Longest hold on an eviction. Unset, it is 600 while a replacement is starting, and 90 "
        "while none is.",
    )
    move_crashloops: Switch = Field(False, description="Replace a pod that crashes while its siblings run.")
    force_delete: Switch = Field(
        False,
        description="Let a pod that is stuck Terminating on a dead node be force-deleted. If the node is "
        "only cut off, two copies then run.",
    )
    keep_failed_seconds: Seconds = Field(
        HOUR, le=365 * DAY, description="How long the newest three dead pods stay for debugging."
    )


NAMES = {str(field.alias): attribute for attribute, field in Settings.model_fields.items()}
