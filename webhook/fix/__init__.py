"""Writes files back, with their edits made or their pods mutated."""
