"""Turns a demand for MIG devices into the configs that serve it."""
