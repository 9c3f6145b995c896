"""Names the resources of other vendors' accelerators, and of shares of a GPU."""
