"""Small views of Kubernetes objects, quantities and patches."""
