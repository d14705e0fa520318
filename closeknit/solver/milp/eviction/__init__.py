"""The eviction model: a MILP that assigns gangs to leaves stage by stage, and chooses victims and moves.

A victim frees nodes of one leaf, so this model names the leaves. A *bin* is the nodes of a leaf that pods
which take a whole node cannot tell apart. For gang g, stage k, bin b and running gang v, `start[g]`,
`uses[g,domain]`, `preempt[v,k]` and `move[v,k]` are flags, and `pods[g,b]`, `land[k,shape,b]` and `open[b,k]`
count nodes:

    sum_b pods[g,b] = count[g] start[g] + extras[g]
    pods[g,b] <= most[g] uses[g,domain(b)], and hops = hop_cost (sum uses - fewest)
    sum_{j<=k} (pods of stage j + land[j,.,b] + open[b,j])
        <= idle[b] + sum_{j<=k} sum_v nodes[v,b] (preempt + move)[v,j]
    sum_b land[k,shape,b] = pods * sum_{v of that shape} move[v,k]
    in each leaf, the victims of some gangs <= those gangs' pods

The third is both the capacity and the rule that no stage takes room freed for a later one. Further rows hold
required levels, slices, patience, reservations, limits, fair shares, borrowed and protected GPUs, and the
budgets. Smaller pods count in slots over the whole cluster.

It admits every valid plan at no more than its cost, so a rule that it lacks only loosens it. `SeatChart`
turns its counts into nodes and causes, and the `Solution` may still refuse them. Greedy places the gangs that
hold pods already, and those whose pods take part of a node.
"""
