"""Judges sets, and places each finding on a line of a user's file."""
