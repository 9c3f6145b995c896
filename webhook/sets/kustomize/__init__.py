"""Finds what a kustomization includes, what can be told of it unbuilt, and where a built object is written."""
