"""The CP-SAT form of each rule, under the rule's name. The order in which they are posted steers CP-SAT.

A constraint must forbid no valid plan, or a wrong plan is called optimal. Those that are more than their
sentence in the manual:

- whole: count * started <= sizes[pod_set] <= most * started, in multiples of `unit`.
- resources: on each node, the requests of new pods and of the victims that stay are at most `spare`.
- flavors: a flag for each flavor of a choice. They sum to `started`, and each empties the groups outside its
  nodes.
- limits: placed - freed <= room. With the idle part of each guarantee below it, <= room + overdrawn.
- preemption: `preempted_for[g]` only if g outranks the victim, starts, and gets a pod on a node that the
  victim leaves or shares a limit with it. Of a borrowed quota, the GPUs lost, less any one victim's `claim`,
  are fewer than `borrowed`, and borrowers take fewer than `borrowed` + `least_need`. Of protected GPUs, some
  of the gangs that are left still sum to them. No stage takes room freed for a later one.
- moves: `moved_for[g]` only if g, or another gang moved for it, takes the room. The GPUs moved are at most
  the budget, and at most those that they start.
"""

from collections.abc import Callable

from closeknit.solver.cpsat.constraints import (
    aside,
    between_pods,
    devices,
    evictions,
    network,
    pods,
    preemption,
    queues,
)
from closeknit.solver.cpsat.model import RoundModel

CONSTRAINTS: dict[str, Callable[[RoundModel], object]] = {
    name: post
    for module in (pods, devices, network, between_pods, queues, preemption, evictions, aside)
    for name, post in module.CONSTRAINTS.items()
}

BY_CONSTRUCTION = ("locality", "requests")
"""The variables of a pod's devices cannot break these. No count breaks a rule that only narrows nodes."""
