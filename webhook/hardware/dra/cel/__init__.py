"""Device selectors, as kube-scheduler reads them. Where we cannot be sure of its answer, ours is "unknown"."""
