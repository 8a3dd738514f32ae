"""The operator's part of failover: gathering the evidence, and acting on a node.

`probe` holds the sockets, a `contact` what is known of one node, and `witnesses` what the other replicas say.
`node_monitor` puts all that to the verdict. `node_pass` acts on a node, and `bulletin` tells the agents.
"""
