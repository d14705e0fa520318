"""Every hard rule is a function of its name, in a file by theme, as in `solver.rules`."""

from collections.abc import Callable

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules import (
    affinity,
    aside,
    devices,
    disruption,
    flavors,
    limits,
    moves,
    network,
    nodes,
    pods,
    preemption,
    requests,
    reservations,
    spread,
)

CHECKS: dict[str, Callable[[PlanContext], Faults]] = {
    "whole": pods.whole,
    "hold": pods.hold,
    "usable": nodes.usable,
    "selectors": nodes.selectors,
    "taints": nodes.taints,
    "resources": pods.resources,
    "maintenance": nodes.maintenance,
    "devices": devices.devices,
    "locality": devices.locality,
    "models": devices.models,
    "requests": requests.requests,
    "rails": devices.rails,
    "levels": network.levels,
    "slices": network.slices,
    "patience": network.patience,
    "affinity": affinity.affinity,
    "anti_affinity": affinity.anti_affinity,
    "exclusive": affinity.exclusive,
    "spread": spread.spread,
    "flavors": flavors.flavors,
    "limits": limits.limits,
    "preemption": preemption.preemption,
    "moves": moves.moves,
    "disruption": disruption.disruption,
    "reservations": reservations.reservations,
    "restarts": aside.restarts,
    "spares": aside.spares,
}
