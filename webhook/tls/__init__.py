"""Issuing, renewing and serving certificates."""
