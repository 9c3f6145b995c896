"""Diagnoses a live cluster, and changes nothing in it."""
