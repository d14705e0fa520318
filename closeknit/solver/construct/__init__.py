"""Greedy, by best fit down the tree: the fallback, and the solution that every search starts from.

It goes stage by stage. `GreedyInsertion` gives each gang the best mode that fits: by best fit if its spec is
`plain`, and otherwise pod by pod. Where none fits, `Evictor` looks for the domain that is cheapest to clear,
by moves or by preemption, and the first starving gang reserves nodes. Patient gangs then reserve theirs
against later stages.

In a round with times, its first pass also books places `ahead`. Those reservations are `given` to all that
follows, so the models, the bounds and the verifier know only reservations.
"""
