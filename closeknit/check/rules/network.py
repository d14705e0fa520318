"""Pods that belong together stay in one domain of the network.

A domain is its whole path from the top of the tree. Some pods **stay together** at a level if they lie in
one domain of it. If some of them are held, the new ones must lie in domains of the held ones. `required`
asks this of all pods of a gang, GPUs or not; of a role; or of each run of a slice. The round's `boundary`
asks it of every gang. If a slice is `exclusive`, no new pod shares a domain with another run of its role.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.tree import Cluster, Site
from closeknit.state.gangs.hops import hops
from closeknit.state.gangs.pods import ByIndex, RolePods


def levels(context: PlanContext) -> Faults:
    """The pods of a gang or role stay together at its required level, and a gang at the round's boundary."""
    cluster, boundary = context.cluster, context.round.boundary
    for placed in context.gangs:
        if len(placed.after.sites) < 2:
            continue
        name, roles = placed.gang.name, placed.new.roles
        if (level := placed.gang.topology.required) and (how := roles_apart(cluster, roles, level)):
            yield name, f"it {how}, and requires one"
        if boundary and (how := roles_apart(cluster, roles, boundary)):
            yield name, f"it {how}, and no gang crosses that level"
        for new in roles:
            if (level := new.role.topology.required) and (how := roles_apart(cluster, [new], level)):
                yield name, f"{new.role.name} {how}, and requires one"


def slices(context: PlanContext) -> Faults:
    """Each run of `size` indexes of a role stays together at the slice's required level."""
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


def patience(context: PlanContext) -> Faults:
    """A patient gang takes only a place at its preferred level, or as good as the empty cluster offers."""
    for placed in context.gangs:
        if not placed.standing.patient:
            continue
        gang = placed.gang
        if gang.topology.preferred:
            if how := apart(context.cluster, placed.new.sites, (), gang.topology.preferred):
                yield gang.name, f"it {how}, and is still waiting for one"
        elif excess := sum(hops(context.cluster, placed.new)[1]):
            best = context.standing.patient_excess(gang)
            if excess > best:
                yield gang.name, f"it has {excess} excess hops, and is still waiting for a place with {best}"


def apart(cluster: Cluster, new: Iterable[Site], held: Iterable[Site], level: str) -> str | None:
    """How they fail to, if they do. Held pods may span several domains, and new ones must add none."""
    entered, fixed = cluster.domains(new, level), cluster.domains(held, level)
    if entered <= fixed if fixed else len(entered) < 2:
        return None
    return f"spans {cluster.describe(entered | fixed, level)}"


def roles_apart(cluster: Cluster, roles: Sequence[RolePods], level: str) -> str | None:
    new = [site for placed in roles for site in placed.sites]
    return apart(cluster, new, [site for placed in roles for _, site in placed.held.values()], level)
