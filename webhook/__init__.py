"""Provides hwadmit, an admission webhook and CI linter for GPUs and pinned CPUs."""

__version__ = "0.2.0"
