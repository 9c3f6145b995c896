"""Describes the CPUs of nodes, as the kubelet's static policy and CPU-Pooler divide them."""
