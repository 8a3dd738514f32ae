"""Failover: move traffic and pods off a silent node.

`verdict` says whether a node is silent, `silent_node` what is done to the node, and `stranded_pods` what is
done to each workload there. `readiness` moves the traffic, `postponement` keeps a pod that cannot be
replaced, and `limits` tells users when none of this can happen.
"""
