"""The arc-flow model: gangs are cut into pieces, and pieces are packed into classes of nodes and leaves.

It is bin packing, so its size depends on how many different sizes there are, and hardly on the cluster's. An
`Entry` counts the gangs of a spec that start in one mode. A `Piece` cuts some pods off a gang, at the price
of the hops that this adds. An upper `Arc` puts a piece of n idle nodes in a domain that has r left, and a
lower one puts some pods on a node with these GPUs free, and scores their locality. Rows balance each state,
limit the bins to those that exist, equate pieces cut with pieces packed, and hold the queues' limits and fair
shares.

Domains with equal room are one supply. A flow for each spine would be exact, but takes seconds where this
takes milliseconds, so the dive matches the spines. The model does not know which domains lie near each other,
how resources other than GPUs add up, or the rules between gangs. Every valid plan is thus a solution at no
more than its true cost, and a new rule needs nothing here.
"""
