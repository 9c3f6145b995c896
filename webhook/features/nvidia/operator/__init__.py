"""The GPU Operator's ClusterPolicy, and the nodes that it runs."""
