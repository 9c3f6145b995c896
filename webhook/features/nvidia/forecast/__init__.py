"""What the MIG and sharing configs make of each node, and what a change to them will do."""
