"""A patient gang takes only a place at its preferred level, or as good as the empty cluster offers."""

from closeknit.check.hops import hops
from closeknit.check.together import apart
from closeknit.check.trial import Faults, Trial


def check(trial: Trial) -> Faults:
    for placed in trial.gangs:
        if not placed.standing.patient:
            continue
        gang = placed.gang
        if gang.topology.preferred:
            if how := apart(trial.cluster, placed.new.sites, (), gang.topology.preferred):
                yield gang.name, f"it {how}, and is still waiting for one"
        elif excess := sum(hops(trial.cluster, placed.new)[1]):
            best = trial.standing.patient_excess(gang)
            if excess > best:
                yield gang.name, f"it has {excess} excess hops, and is still waiting for a place with {best}"
