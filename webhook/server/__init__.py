"""Serves HTTP, from start to shutdown."""
