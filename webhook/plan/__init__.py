"""Says what a change will do to nodes and their pods, and how to carry it out."""
