"""The nodes: what each says of itself, its machine, and where it lies in the network."""
