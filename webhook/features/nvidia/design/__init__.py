"""`hwadmit mig design`: from a demand for MIG devices to the configs that serve it."""
