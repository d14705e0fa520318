"""Each run of `size` indexes of a role stays together at the slice's required level."""

from collections import defaultdict

from closeknit.check.cluster import Site
from closeknit.check.pods import ByIndex
from closeknit.check.together import apart
from closeknit.check.trial import Faults, Trial


def check(trial: Trial) -> Faults:
    for placed in trial.roles:
        for rule in placed.role.slices:
            if not rule.required:
                continue
            name, held = placed.role.name, _runs(placed.held, rule.size)
            for first, sites in _runs(placed.pods, rule.size).items():
                if how := apart(trial.cluster, sites, held.get(first, ()), rule.required):
                    yield placed.gang, f"the slice {name}-{first} to {name}-{first + rule.size - 1} {how}"


def _runs(pods: ByIndex, size: int) -> dict[int, list[Site]]:
    """By the first index of each."""
    runs = defaultdict(list)
    for index, (_, site) in pods.items():
        runs[index - index % size].append(site)
    return runs
