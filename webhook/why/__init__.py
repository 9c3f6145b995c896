"""Follows a workload as far as it got, and says why its pods are not running."""
