"""The ClusterPolicy by itself."""
