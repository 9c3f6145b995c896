"""Covers NVIDIA GPUs under the GPU Operator or the device plugin."""
