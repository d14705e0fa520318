"""The CP-SAT model: every rule and objective, over a whole small round or a neighbourhood of a large one.

A `NodeGroup` is one node, or alike nodes of one leaf that take one pod each, which removes their symmetry.

    started                   the gang gets pods. A movable gang has a second set, which `replaces` its pods
    counts[pod_set][group]    pods of a pod set on a group. `sizes[pod_set]` is their sum
    Draw.pods                 pods that take their GPUs from one scope of a node: GPUs that share a locality
    taken, devices[d]         one possible pod, and each device that it gets. Only where counts would not do:
                              shares, NICs, partitions and device requests
    preempted_for[g]          a running gang is preempted for gang g, and `moved_for[g]` likewise
    stopped[pod], leaves[n]   a running pod stops; node n loses one

`model.held(gang, depth, pod_sets)` is a gang's new pods in each domain of a level, and the flags for the
domains that it uses derive from that. A small round is solved step by step, each optimum held while the next
is found. A neighbourhood is solved once, for any lesser tuple of costs.
"""
