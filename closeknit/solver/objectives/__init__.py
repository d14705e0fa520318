"""The objectives, one file each. `Measure` gives the order in which they are settled.

Every objective is a cost, and is written again in `cpsat.objectives` and in `check.measures`. A plan's
`Costs` hold one number for each step, and the lesser tuple is the better plan. The measures repeat in each
stage, and a preemption is charged to the stage that it is for. `LOST_WORK`, `MOVED` and all costs of movers
stand once, in the stage `EVICTED`. The measures of `fit` come last, and are polished but not proven.

    MENDED, STARVING     -work * started, a step for each waiting time, oldest first
    FAIRNESS             -the GPUs of a set of started gangs that fits its queue's room
    WORK                 -sum of work * started
    PREEMPTED_OWNERS     in a stage within quota, GPUs preempted of queues that do not borrow
    PREEMPTED            GPUs preempted, a step for each priority of victim, highest first
    LOST_WORK            sum of GPUs preempted * unsaved minutes
    EXTRAS               -GPUs above the minimums
    SLOWDOWN             sum of GPUs * (1 - throughput / the gang's best)
    BROKEN_PREFERENCES   preferred levels and nodes, soft affinities and soft spreads that are not met
    EXCESS_HOPS          sum over levels of the hop cost * the domains beyond the fewest
    IMBALANCE            with `balance`, the pods in a gang's fullest domain
    MOVED                GPUs moved
    LOCALITY_LOSS        sum over pods of the best points on the empty cluster - its points
    UNPAIRED_NICS        NICs that share no PCIe switch with their pod's GPUs
    LATER_ALTERNATIVES   sum over device requests of the position of the option that answers it
"""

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
