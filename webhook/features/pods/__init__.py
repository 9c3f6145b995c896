"""Mistakes that GPU pods and pinned pods have in common."""
