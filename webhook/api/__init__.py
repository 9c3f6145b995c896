"""Defines what features are written against."""
