"""Describes NVIDIA's GPUs under the GPU Operator or the device plugin."""
