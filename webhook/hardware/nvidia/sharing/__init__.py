"""Reads the device plugin's time-slicing and MPS configs."""
