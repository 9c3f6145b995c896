"""Helm charts in a repository, and the way from what Helm writes back to a template or a value."""
