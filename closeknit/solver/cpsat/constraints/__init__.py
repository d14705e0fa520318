"""The CP-SAT form of each rule, under the rule's name. The order in which they are posted steers CP-SAT."""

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
