"""Pods that have ended, or should have, and hold up their workload."""
