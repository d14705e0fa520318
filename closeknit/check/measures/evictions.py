"""`preemptedOwners`, `preempted` and `moved`: what a plan stops. A release costs nothing."""

from closeknit.check.measures.tally import Tally
from closeknit.check.trial import Trial
from closeknit.models.steps import WITHIN_QUOTA, Measure


def count(trial: Trial, tally: Tally) -> None:
    for evicted in trial.evicted.values():
        gpus = evicted.gone.gpus
        if evicted.entry.action == "move":
            tally.moved_gpus += gpus
            tally.add(evicted.stage, Measure.MOVED, gpus or 1000)
        elif not evicted.own:
            tally.preempted_gpus += gpus
            tally.add(evicted.stage, Measure.PREEMPTED, gpus or 1000, -evicted.gang.priority)
            if evicted.stage.group == WITHIN_QUOTA and trial.standing.is_owner(evicted.gang.name):
                tally.add(evicted.stage, Measure.PREEMPTED_OWNERS, gpus or 1000)
