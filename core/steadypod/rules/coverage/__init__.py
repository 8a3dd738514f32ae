"""Keeping what is already in the cluster in step with a workload's settings."""
