"""Reads device selectors as kube-scheduler does. Where we cannot be sure of its answer, ours is "unknown"."""
