"""Holds everything that talks to a Kubernetes API server."""
