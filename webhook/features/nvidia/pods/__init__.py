"""GPU pods: their mistakes, and what is added to them."""
