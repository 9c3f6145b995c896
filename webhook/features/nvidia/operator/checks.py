"""Checks the ClusterPolicy by itself."""
