"""The CP-SAT form of each objective. It charges never less than the true cost, and that at its least."""

from collections.abc import Callable
from functools import partial

from closeknit.models.steps import Measure
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.objectives import fit, placement, work

CHARGES: dict[Measure, Callable[[RoundModel], None]] = {
    Measure.MENDED: partial(work.credit_work, Measure.MENDED),
    Measure.STARVING: partial(work.credit_work, Measure.STARVING),
    Measure.FAIRNESS: work.credit_fair_shares,
    Measure.WORK: partial(work.credit_work, Measure.WORK),
    Measure.PREEMPTED_OWNERS: lambda model: None,  # charged with the next, from the same variables
    Measure.PREEMPTED: work.charge_preemptions,
    Measure.LOST_WORK: lambda model: None,  # charged with the one before
    Measure.EXTRAS: work.credit_extras,
    Measure.SLOWDOWN: placement.charge_slowdown,
    Measure.BROKEN_PREFERENCES: placement.charge_broken_preferences,
    Measure.EXCESS_HOPS: placement.charge_excess_hops,
    Measure.IMBALANCE: placement.charge_imbalance,
    Measure.MOVED: work.charge_moves,
    Measure.LOCALITY_LOSS: partial(placement.charge_devices, Measure.LOCALITY_LOSS),
    Measure.UNPAIRED_NICS: partial(placement.charge_devices, Measure.UNPAIRED_NICS),
    Measure.LATER_ALTERNATIVES: partial(placement.charge_devices, Measure.LATER_ALTERNATIVES),
    Measure.STRANDED: fit.charge_stranded_memory,
    Measure.OPENED: fit.charge_opened_domains,
    Measure.WAITED: fit.credit_waits,
    Measure.POSTPONED: lambda model: None,  # it only breaks ties, and is left to greedy
}
