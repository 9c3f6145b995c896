"""Holds an install of NVIDIA's programs to the nodes and the cluster that it is for."""
