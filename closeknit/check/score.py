"""What a plan achieves, and which of two plans is better."""

from collections import Counter
from collections.abc import Mapping

from closeknit.check.best_locality import BestLocality
from closeknit.check.measures import devices, evictions, fairness, fit, network, preferences, work
from closeknit.check.measures.tally import Tally
from closeknit.check.queues import in_all
from closeknit.check.trial import Trial
from closeknit.models import QueueShare, Score, Term
from closeknit.models.steps import Measure, Step
from closeknit.models.units import from_thousandths


def better(a: Mapping[Step, int], b: Mapping[Step, int]) -> bool:
    """Do the costs `a` beat the costs `b`? This alone decides which of two plans wins."""
    for step in sorted(a.keys() | b.keys()):
        if a.get(step, 0) != b.get(step, 0):
            return a.get(step, 0) < b.get(step, 0)
    return False


def tally(trial: Trial, best_locality: BestLocality) -> Tally:
    counted = Tally()
    for measures in (work, fairness, evictions, preferences, network, fit):
        measures.count(trial, counted)
    devices.count(trial, counted, best_locality)
    return counted


def score(counted: Tally, costs: Mapping[Step, int]) -> Score:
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


def queue_shares(trial: Trial) -> tuple[QueueShare, ...]:
    """Of every queue that has a name."""
    if not trial.round.queues and not any(trial.standing.used_queues):
        return ()
    queues = trial.standing.queues
    held = {name: standing.held for name, standing in queues.items()}
    changes = [(placed.standing.queue, placed.new.gpus) for placed in trial.gangs]
    changes += [(evicted.standing.queue, -evicted.gone.gpus) for evicted in trial.evicted.values()]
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
