"""Each run of `size` indexes of a role stays together at the slice's required level."""

from collections import Counter, defaultdict

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules.together import apart
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.pods import ByIndex, RolePods


def check(context: PlanContext) -> Faults:
    for placed in context.roles:
        for rule in placed.role.slices:
            if not rule.required:
                continue
            name, held = placed.role.name, _runs(placed.held, rule.size)
            for first, sites in _runs(placed.pods, rule.size).items():
                if how := apart(context.cluster, sites, held.get(first, ()), rule.required):
                    yield placed.gang, f"the slice {name}-{first} to {name}-{first + rule.size - 1} {how}"
            if rule.exclusive:
                yield from _shared(context, placed, rule.size, rule.required)


def _shared(context: PlanContext, placed: RolePods, size: int, level: str) -> Faults:
    cluster, runs = context.cluster, _runs(placed.held | placed.pods, size)
    present = Counter(domain for sites in runs.values() for domain in cluster.domains(sites, level))
    for domain in sorted(cluster.domains(placed.sites, level)):
        if present[domain] > 1:
            where = f"the {level} {cluster.domain_names[domain]}"
            yield placed.gang, f"{present[domain]} exclusive slices of {placed.role.name} share {where}"


def _runs(pods: ByIndex, size: int) -> dict[int, list[Site]]:
    """By the first index of each."""
    runs = defaultdict(list)
    for index, (_, site) in pods.items():
        runs[index - index % size].append(site)
    return runs
