"""CPU-Pooler's pools, its annotation, and the wrapping of pinned containers."""
