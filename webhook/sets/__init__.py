"""Decides which objects are judged together, and renders kustomizations and charts."""
