"""A pod starts only on a node that has a machine and is schedulable."""

from closeknit.check.selection import closed
from closeknit.check.trial import Faults, Trial


def check(trial: Trial) -> Faults:
    for placed in trial.roles:
        for site in placed.sites:
            if why := closed(site):
                yield placed.gang, f"{placed.role.name} is on {site.node.name}, which {why}"
