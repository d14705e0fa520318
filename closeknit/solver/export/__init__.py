"""A round as one MILP for other solvers, and their solutions as plans.

It is no further formulation: `linearise` rewrites the exact model of `cpsat` row by row, so a new rule needs
nothing here. `objective` puts the steps of the lexicographic order into one sum, and `names` names it all.
"""
