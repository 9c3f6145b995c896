"""YAML with positions, and its repair."""
