"""The NVIDIA device plugin's time-slicing and MPS configs."""
