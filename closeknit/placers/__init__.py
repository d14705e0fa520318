"""A placer is one function, which puts the pods of one job on nodes."""
