"""Saving workloads from a kubelet that starts before its device plugin."""
