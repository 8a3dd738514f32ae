"""Handover: start a pod's replacement while the pod itself keeps serving.

`record` is the state kept on the pod, and `moves` are the writes that change it. `machine` picks the next
move, `endings` the last one, and `replacement` says whether the pod has been replaced. `eviction` and
`crashloops` are two of the causes; the third is a silent node, in `failover`.
"""
