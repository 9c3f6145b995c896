"""All that is particular to a vendor."""
