"""Reads CPU-Pooler's pool files."""
