"""Every reason that a decision can have. docs/events.md is generated from this."""

from enum import StrEnum
from typing import Self

_NORMAL, _WARNING = False, True


class Reason(StrEnum):
    """The value is the Event's reason, and a metric label."""

    warning: bool
    posted_on: str
    meaning: str

    def __new__(cls, value: str, warning: bool, posted_on: str, meaning: str) -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.warning, reason.posted_on, reason.meaning = value, warning, posted_on, meaning
        return reason

    BAD_SETTING = "BadSetting", _WARNING, "workload", "An annotation was ignored. The message gives the fix"
    DRY_RUN = "DryRun", _NORMAL, "workload", "What steadypod would have done"
    PODS_UNPROTECTED = (
        "PodsUnprotected",
        _WARNING,
        "workload",
        "Some pods lack a protection that only a new pod can get",
    )
    PROTECTION_SKIPPED = (
        "ProtectionSkipped",
        _WARNING,
        "workload",
        "A protection that you asked for cannot be applied",
    )
    TOLERATIONS_SET = (
        "TolerationsSet",
        _NORMAL,
        "workload",
        "The node failure tolerations of running pods were changed",
    )
    DELETION_DELAYED = (
        "DeletionDelayed",
        _NORMAL,
        "workload",
        "A pod without a drain delay left its Services, and is deleted when the delay has passed",
    )
    EVICTION_HELD = "EvictionHeld", _NORMAL, "workload", "An eviction waits for a replacement"
    EVICTION_DEFERRED = (
        "EvictionDeferred",
        _NORMAL,
        "workload",
        "An eviction outside a node drain was refused once, as another pod is leaving that node",
    )
    EVICTION_NOT_HELD = (
        "EvictionNotHeld",
        _NORMAL,
        "workload",
        "An eviction that may drop requests was left to Kubernetes",
    )
    EVICTION_LET_GO = "EvictionLetGo", _WARNING, "workload", "A hold ended with no replacement available"
    HANDOVER_STARTED = (
        "HandoverStarted",
        _NORMAL,
        "workload",
        "A pod was released from its ReplicaSet, which starts the replacement",
    )
    HANDOVER_FINISHED = "HandoverFinished", _NORMAL, "workload", "The released pod is being removed"
    HANDOVER_UNDONE = (
        "HandoverUndone",
        _NORMAL,
        "workload",
        "The released pod was handed back to its ReplicaSet",
    )
    REPLACEMENT_REMOVED = (
        "ReplacementRemoved",
        _NORMAL,
        "workload",
        "The released pod stays, so its replacement is being removed",
    )
    HANDOVER_OVERDUE = (
        "HandoverOverdue",
        _WARNING,
        "workload",
        "The replacement is late, and the released pod stays",
    )
    HANDOVER_SETTLED = "HandoverSettled", _NORMAL, "workload", "A pause or an opt-out ended a handover"
    HANDOVER_ABANDONED = (
        "HandoverAbandoned",
        _NORMAL,
        "pod",
        "Someone took the pod out of its workload during a handover",
    )
    CRASH_LOOP_NOT_MOVED = "CrashLoopNotMoved", _WARNING, "workload", "Why a crashing pod stays where it is"
    NODE_SILENT = "NodeSilent", _WARNING, "node", "The [taint](failover.md#replacing-pods) was set"
    TAINT_LIFTED = "TaintLifted", _NORMAL, "node", "That taint was removed"
    OWN_PODS_MARKED_NOT_READY = (
        "OwnPodsMarkedNotReady",
        _WARNING,
        "node",
        "steadypod's own pods on a silent node were marked not ready",
    )
    WEBHOOK_RECONNECTED = (
        "WebhookReconnected",
        _WARNING,
        "node",
        "The API server was made to drop its connections to a webhook replica there",
    )
    FAST_FAILOVER_OFF = "FastFailoverOff", _WARNING, "node", "The operator cannot reach the kubelet port"
    MANY_NODES_SILENT = (
        "ManyNodesSilent",
        _WARNING,
        "node",
        "Too many nodes are silent for the operator to act",
    )
    POD_MARKED_NOT_READY = (
        "PodMarkedNotReady",
        _NORMAL,
        "workload",
        "A pod on a silent node was taken out of its Services",
    )
    READINESS_RESTORED = (
        "ReadinessRestored",
        _NORMAL,
        "workload or node",
        "Its node is back, and so is the pod",
    )
    POD_LEFT_IN_SERVICE = (
        "PodLeftInService",
        _WARNING,
        "workload",
        "A pod on a silent node was not marked, because too few of its Service's pods are ready elsewhere",
    )
    FAILOVER_SKIPPED = (
        "FailoverSkipped",
        _WARNING,
        "workload",
        "Why a pod on a silent node is not replaced early",
    )
    EVICTION_POSTPONED = (
        "EvictionPostponed",
        _WARNING,
        "workload",
        "A pod on a failed node has no replacement, and gets Kubernetes' 300 s back",
    )
    DEAD_POD_DELETED = (
        "DeadPodDeleted",
        _NORMAL,
        "workload",
        "A dead pod was deleted. The message keeps its cause",
    )
    ROLLOUT_WOKEN = (
        "RolloutWoken",
        _NORMAL,
        "workload",
        "A Recreate rollout was freed from waiting for dead pods",
    )
    POD_STUCK = (
        "PodStuck",
        _WARNING,
        "workload",
        "A pod is Terminating on a failed node, and blocks something",
    )
    POD_FORCE_DELETED = "PodForceDeleted", _NORMAL, "workload", "It was force-deleted, with proof or consent"
    WRITE_FAILED = "WriteFailed", _WARNING, "any", "The API server refused a write, which will be tried again"
    REGISTRATION_MENDED = (
        "RegistrationMended",
        _NORMAL,
        "webhook configuration",
        "Its `caBundle` or its secret path was set",
    )
    REPLICAS_PARTED = (
        "ReplicasParted",
        _NORMAL,
        "steadypod's pod",
        "It shared a node with its peer, and was evicted to move",
    )
    BUDGET_CHANGED = (
        "BudgetChanged",
        _NORMAL,
        "steadypod's pod",
        "It was taken out of its disruption budget so that a node drain can end, or put back",
    )
    CERTIFICATE_ISSUED = "CertificateIssued", _NORMAL, "none", "The webhook has a new certificate"
    PAUSED = "Paused", _NORMAL, "none", "`steadypod settle` paused steadypod"
    DELAY_ENDED = "DelayEnded", _NORMAL, "none", "The operator made a deletion that had been delayed"
    STOPPING_POD_RELEASED = (
        "StoppingPodReleased",
        _NORMAL,
        "none",
        "A pod whose deletion is delayed left its ReplicaSet",
    )
    POD_GUARDED = (
        "PodGuarded",
        _NORMAL,
        "none",
        "A pod whose sleep is too short was marked, so that its deletion is delayed",
    )
    SETTINGS_COPIED = (
        "SettingsCopied",
        _NORMAL,
        "none",
        "Old ReplicaSets were given their Deployment's settings, for `rollout undo`",
    )
    CREATION_RETRIED = (
        "CreationRetried",
        _NORMAL,
        "none",
        "A ReplicaSet that waits for quota was made to try again",
    )
    POD_STAMPED = "PodStamped", _NORMAL, "none", "A pod was marked while its eviction is reviewed"
    STAMP_CLEARED = "StampCleared", _NORMAL, "none", "That mark was removed"
    HOLD_ENDED = "HoldEnded", _NORMAL, "none", "A held pod was not released, and its hold is over"
    STOPPING_POD_RETURNED = (
        "StoppingPodReturned",
        _NORMAL,
        "none",
        "A released pod is terminating, and was handed back",
    )
