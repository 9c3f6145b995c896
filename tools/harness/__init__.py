"""What the tests and the tools share: the real programs, and objects to give them."""
