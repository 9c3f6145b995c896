"""Read-only diagnosis of a live cluster."""
