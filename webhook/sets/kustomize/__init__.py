"""Kustomizations: what each includes, what can be told of it unbuilt, and where a built object is written."""
