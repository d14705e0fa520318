"""What a plan achieves."""

from collections import Counter
from collections.abc import Mapping

from closeknit.check.context import PlanContext
from closeknit.check.measures import devices, fit, network, preferences, work
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models import QueueShare, Score, Term
from closeknit.models.steps import Measure, Step
from closeknit.models.units import from_thousandths
from closeknit.state.queues.tree import in_all


def totals(context: PlanContext) -> CostAccumulator:
    counted = CostAccumulator()
    for measures in (work, preferences, network, fit, devices):
        measures.count(context, counted)
    return counted


def score(counted: CostAccumulator, costs: Mapping[Step, int]) -> Score:
    totals: Counter[Measure] = Counter()
    for step, cost in costs.items():
        totals[step.measure] += cost
    return Score(
        gangs=counted.gangs,
        gpus=from_thousandths(counted.gpus),
        work=from_thousandths(-totals[Measure.WORK]),
        preempted_gpus=from_thousandths(counted.preempted_gpus),
        moved_gpus=from_thousandths(counted.moved_gpus),
        broken_preferences=totals[Measure.BROKEN_PREFERENCES],
        hops=counted.hops,
        excess_hops=counted.excess_hops,
        locality=counted.locality,
        locality_loss=totals[Measure.LOCALITY_LOSS],
        opened=totals[Measure.OPENED],
        objectives=tuple(Term.of(step, cost) for step, cost in costs.items()),
    )


def queue_shares(context: PlanContext) -> tuple[QueueShare, ...]:
    """Of every queue that has a name."""
    if not context.round.queues and not any(context.standing.used_queues):
        return ()
    queues = context.standing.queues
    held = {name: standing.held for name, standing in queues.items()}
    changes = [(placed.standing.queue, placed.new.gpus) for placed in context.gangs]
    changes += [(evicted.standing.queue, -evicted.gone.gpus) for evicted in context.evicted.values()]
    for queue, gpus in changes:
        for name in queues[queue].line:
            held[name] += gpus
    return tuple(
        QueueShare(
            queue=name,
            fair_share=from_thousandths(standing.share),
            held=from_thousandths(held[name]),
            demand=from_thousandths(standing.demand),
            quota=None if standing.queue.quota is None else from_thousandths(in_all(standing.queue.quota)),
        )
        for name, standing in queues.items()
        if name
    )
