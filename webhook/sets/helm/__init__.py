"""Renders a repository's Helm charts, and traces what Helm writes back to a template or a value."""
