"""Holds small views of Kubernetes objects, quantities and patches."""
