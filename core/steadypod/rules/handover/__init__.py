"""Handover: start a pod's replacement while the pod itself keeps serving.

`record` is the state kept on the pod, `moves` the three writes that change it, and `machine` picks the
next move. `eviction` and `crashloops` are two of its causes; the third is a silent node, in `failover`.
"""
