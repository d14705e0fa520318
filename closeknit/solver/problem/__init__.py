"""A round as immutable numbers and arrays.

Gangs, nodes and queues are numbers, a set of devices is a bit mask, and GPUs are counted in thousandths
(`milli`), so that shares are whole. The `Tree` gives each node's domain at each depth, and depth 0 is the
cluster.

A `GangData` has a `GangSpec`, which alike gangs share, and a `HeldPod` for each pod that it already runs. A
spec has `PodSet`s of interchangeable pods of one `PodType`: from `count` to `most`, in steps of `unit`. A
`Mode` is a spec with its size chosen and some preferences made hard. A tally counts the pods with some labels
by domain, for the rules between gangs. A `Change` is the pods that one gang gains and loses, and for whom,
and `Decisions` are the changes of all gangs.
"""
