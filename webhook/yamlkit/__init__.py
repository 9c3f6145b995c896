"""Reads YAML with positions, and repairs its indentation."""
