"""`fairness`: the GPUs of placed gangs that wholly fit their queue's fair share."""

from collections import Counter, defaultdict

from closeknit.check.measures.tally import Tally
from closeknit.check.subset_sum import largest_sum
from closeknit.check.trial import Trial
from closeknit.models.steps import Measure


def count(trial: Trial, tally: Tally) -> None:
    if not trial.standing.fairness:
        return
    needs = defaultdict(list)
    for placed in trial.gangs:
        if placed.kind != "moved" and placed.standing.need:
            needs[placed.stage, placed.standing.queue].append(placed.standing.need)
    room = {name: queue.own_share - queue.own_held for name, queue in trial.standing.queues.items()}
    for (stage, queue), amounts in sorted(needs.items()):
        tally.add(stage, Measure.FAIRNESS, -largest_sum(Counter(amounts), room[queue]))
        room[queue] -= sum(amounts)
