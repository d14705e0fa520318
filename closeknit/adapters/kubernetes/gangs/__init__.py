"""Pods to gangs. Each group of pods is translated by itself.

Ranks follow whichever index the pods carry, or else their names. Pods that have succeeded, and indexes that
have failed for good, count toward the gang's minimum. A pod with a scheduling gate, or without its claims or
volumes, does not, and is left out if the rest suffice. A gang never waits for pods that are made only once it
runs. Where only some subgroups must start, they are the first ones.

A role is a task, replica type, pod set or subgroup, or else `main`. If its pods differ, or a required rule
covers only some of them, it is cut into `worker`, `worker~2` and so on. A gang may have 64 roles. One that
Kueue has admitted with more node selectors than that is placed as several gangs.
"""
