"""Describes claims, classes and the devices of Dynamic Resource Allocation."""
