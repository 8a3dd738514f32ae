"""Readers for Kubernetes objects as raw JSON. They know nothing of steadypod's settings or rules."""
