"""The operator's part of failover: gathering the evidence, and acting on a node."""
