"""`steadypod preview`: the pod that each workload would get."""
