"""The objectives, one file each. `Measure` gives the order in which they are settled."""

from closeknit.solver.objectives import (
    balance,
    evicted,
    fairness,
    fit,
    hops,
    locality,
    preferences,
    speed,
    work,
)

OBJECTIVES = {
    objective.measure: objective
    for module in (work, fairness, evicted, speed, preferences, hops, balance, locality, fit)
    for objective in module.OBJECTIVES
}
