"""Writes one file with all that the other commands read of a cluster, and with no secret."""
