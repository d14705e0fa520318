"""An exclusive gang shares no domain of that level with another gang."""

from closeknit.check.rules.anti_affinity import avoid, repel
from closeknit.check.trial import Faults, Trial
from closeknit.models import Affinity, Gang


def check(trial: Trial) -> Faults:
    for placed in trial.gangs:
        if placed.gang.topology.exclusive:
            yield from avoid(trial, placed.new, *_as_anti_affinity(placed.gang))
    yield from repel(trial, _as_anti_affinity)


def _as_anti_affinity(gang: Gang) -> list[Affinity]:
    level = gang.topology.exclusive
    return [Affinity(level=level, required=True, selector={})] if level else []
