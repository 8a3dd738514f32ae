"""Guarded stop: delay the deletion of a pod that lacks its drain delay.

Such a pod is older than the opt-in, was created while the webhook was down, or has a hook of its own that
does not wait. Its spec cannot be changed, but its deletion can be put off. One patch marks it and sets it
not ready, which takes it out of its Services while it still runs. Its kubelet would soon set it ready again,
so the webhook keeps that from happening. When the missing seconds have passed, the deletion goes through:
the caller's, if it has waited, or else the operator's. All of that ends at the deadline on the pod, whoever
is alive by then.

`requests` and `start` say whether a deletion is delayed, and `progress` what happens until the deadline.
"""
