"""`mended`, `starving`, `work` and `extras`: what a plan gets running."""

from closeknit.check.measures.tally import Tally
from closeknit.check.trial import Trial
from closeknit.models.steps import Measure


def count(trial: Trial, tally: Tally) -> None:
    for placed in trial.gangs:
        if placed.kind == "moved":
            continue
        standing, stage = placed.standing, placed.stage
        tally.gangs += 1
        # A gang placed afresh gains only what it lacked: the rest of its minimum has moved.
        tally.gpus += standing.need if placed.kind == "afresh" else placed.new.gpus
        if placed.kind != "grown":
            work = standing.need or 1000
            tally.add(stage, Measure.WORK, -work)
            if placed.kind != "started":
                tally.add(stage, Measure.MENDED, -work, -placed.gang.waited)
            elif standing.starving:
                tally.add(stage, Measure.STARVING, -work, -placed.gang.waited)
        for new in placed.new.roles:
            role = new.role
            if role.min_replicas is None:
                continue
            extras = max(0, len(new.pods) - max(0, role.minimum - len(new.held)))
            tally.add(stage, Measure.EXTRAS, -extras * (role.milli_gpus or 1))
            if placed.kind == "afresh":
                tally.gpus += extras * role.milli_gpus
