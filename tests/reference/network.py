"""The rules and measures of one gang's shape, whatever the others do."""

from collections import Counter
from itertools import combinations_with_replacement, permutations

from closeknit.models import NODE
from tests.reference.changes import Seat
from tests.reference.eligibility import may_use, repelling_effects, worth
from tests.reference.facts import remembered
from tests.reference.packing import slots


def covered(roles, seats):
    return [seat for seat in seats if seat.role in roles or not roles]


def runs(role, size, seats):
    own = covered([role.name], seats)
    return [[seat for seat in own if seat.index // size == run] for run in range(role.replicas // size)]


def together(facts, level, seats, new):
    if level is None:
        return True
    held = facts.domains(level, [seat for seat in seats if seat not in new])
    spanned = facts.domains(level, seats)
    return spanned <= held if held else len(spanned) <= 1


def levels(facts, change):
    gang, seats = facts.gangs[change.gang], [*facts.kept(change), *change.new]
    asked = [(gang.topology.required, seats), (facts.round.boundary, seats)]
    asked += [(role.topology.required, covered([role.name], seats)) for role in gang.roles]
    return all(together(facts, level, some, change.new) for level, some in asked)


def slices(facts, change):
    return all(
        together(facts, rule.required, run, change.new)
        for role in facts.gangs[change.gang].roles
        for rule in role.slices
        for run in runs(role, rule.size, [*facts.kept(change), *change.new])
    )


def exclusive_slices(facts, change):
    return not any(
        len(facts.domains(rule.required, [seat, other])) == 1
        for role in facts.gangs[change.gang].roles
        for rule in role.slices
        if rule.exclusive
        for seat in covered([role.name], change.new)
        for other in covered([role.name], [*facts.kept(change), *change.new])
        if seat.index // rule.size != other.index // rule.size
    )


def role_affinity(facts, change):
    return all(
        together(facts, rule.level, covered(rule.roles, [*facts.kept(change), *change.new]), change.new)
        for rule in facts.gangs[change.gang].affinity
        if rule.required and rule.selector is None
    )


def role_anti_affinity(facts, change):
    gang, seats = facts.gangs[change.gang], [*facts.kept(change), *change.new]
    return not any(
        len(facts.domains(rule.level, [seat, other])) == 1
        for rule in gang.anti_affinity
        if rule.required and rule.selector is None
        for seat in covered(rule.roles, change.new)
        for other in covered(rule.roles, seats)
        if other != seat and (len(rule.roles or gang.roles) == 1 or other.role != seat.role)
    )


def maintenance(facts, change):
    gang = facts.gangs[change.gang]
    duration = facts.options.assumed_duration if gang.duration is None else gang.duration
    return all(
        window.starts_in > 0 and (gang.preemptible or duration <= window.starts_in)
        for window in facts.round.maintenance
        if any(seat.node in window.nodes for seat in change.new)
    )


def patience_left(facts, name):
    gang = facts.gangs[name]
    patience = (facts.options.patience or 0) if gang.topology.patience is None else gang.topology.patience
    return min(patience, facts.options.starvation_after) - gang.waited


def is_patient(facts, name):
    return facts.waiting(name) and patience_left(facts, name) > 0 and _may_hope(facts, name)


def patience(facts, change):
    gang = facts.gangs[change.gang]
    if not is_patient(facts, gang.name):
        return True
    if gang.topology.preferred:
        return together(facts, gang.topology.preferred, change.new, change.new)
    return excess_hops(facts, gang, change.new, {}) <= _least_excess_hops(facts, gang.name)


def _is_up(facts, node):
    return not any(node in window.nodes for window in facts.round.maintenance if not window.starts_in)


@remembered
def _may_hope(facts, name):
    gang = facts.gangs[name]
    if level := gang.topology.preferred:
        for domain in {facts.domain(level, node) for node in facts.nodes}:
            nodes = [
                node for node in facts.nodes if facts.domain(level, node) == domain and _is_up(facts, node)
            ]
            room = (
                sum(slots(facts, name, role.name, n) for n in nodes) >= role.minimum for role in gang.roles
            )
            if all(room) and 1000 * facts.sizes(level)[domain] >= facts.need(name):
                return True
        return False
    (role,) = [role for role in gang.roles if role.gpus] or gang.roles
    alone = all(slots(facts, name, role.name, node) <= 1 for node in facts.nodes)
    apart = [rule.level for rule in gang.anti_affinity if rule.selector is None]
    apart += [s.required for each in gang.roles for s in each.slices if s.exclusive]
    return not gang.spread and all(level == NODE and alone for level in apart)


@remembered
def _least_excess_hops(facts, name):
    gang, main = facts.gangs[name], (*facts.round.levels, NODE)
    # With several roles in the ring the rules give an estimate, which this search does not make.
    (role,) = [role for role in gang.roles if role.gpus] or gang.roles
    least = float("inf")
    for seats in layouts(facts, name, role, range(role.minimum)):
        asked = [(gang.topology.required, seats), (facts.round.boundary, seats)]
        asked += [(rule.required, run) for rule in role.slices for run in runs(role, rule.size, seats)]
        is_up = all(_is_up(facts, seat.node) for seat in seats)
        if is_up and all(len(facts.domains(level, some)) <= 1 for level, some in asked if level in main):
            least = min(least, excess_hops(facts, gang, seats, {}))
    return least


def layouts(facts, gang, role, indexes):
    """Every way to put these pods in slots of the empty cluster. Only slices tell indexes apart."""
    room = {node: count for node in facts.nodes if (count := slots(facts, gang, role.name, node))}
    for some in combinations_with_replacement(room, len(indexes)):
        if all(some.count(node) <= room[node] for node in some):
            for order in sorted(set(permutations(some))) if role.slices else [some]:
                yield tuple(Seat(gang, role.name, *pod) for pod in zip(indexes, order, strict=True))


def broken_preferences(facts, gang, seats):
    """All but those about other gangs."""

    def split(level, some):
        return level is not None and len(facts.domains(level, some)) > 1

    count = split(gang.topology.preferred, seats)
    for role in gang.roles:
        own = covered([role.name], seats)
        count += split(role.topology.preferred, own)
        count += sum(any(split(s.preferred, run) for run in runs(role, s.size, own)) for s in role.slices)
        count += any("PreferNoSchedule" in repelling_effects(role, facts.nodes[seat.node]) for seat in own)
        best = _best_worth(facts, gang.name, role.name)
        count += sum(max(0, best - worth(role, facts.nodes[seat.node])) for seat in own)
    for rule in gang.affinity:
        if not rule.required and rule.selector is None:
            count += rule.weight * max(0, len(facts.domains(rule.level, covered(rule.roles, seats))) - 1)
    for rule in gang.anti_affinity:
        if not rule.required and rule.selector is None:
            some = covered(rule.roles, seats)
            if len(rule.roles or gang.roles) == 1:
                count += rule.weight * (len(some) - len(facts.domains(rule.level, some)))
            else:
                present = {(facts.domain(rule.level, seat.node), seat.role) for seat in some}
                roles = Counter(domain for domain, _ in present)
                count += rule.weight * sum(sharing > 1 for sharing in roles.values())
    return count


@remembered
def _best_worth(facts, gang, name):
    role = facts.roles[gang, name]
    return max(
        (worth(role, node) for node in facts.nodes.values() if may_use(facts.round, role, node)), default=0
    )


def weighed_excess_hops(facts, gang, seats):
    return excess_hops(facts, gang, seats, facts.round.level_costs)


def excess_hops(facts, gang, seats, weights):
    ring, total = _ring(facts, gang, seats), 0
    for level in (*facts.round.levels, NODE):
        largest = 1000 * max(facts.sizes(level).values(), default=1)
        fewest = max(1, -(-facts.gpus(ring) // largest))
        total += 2 * max(0, len(facts.domains(level, ring)) - fewest) * weights.get(level, 1)
    return total


def imbalance(facts, gang, seats):
    if not gang.topology.balance or not facts.round.levels:
        return 0
    pods = Counter(facts.domain(facts.round.levels[-1], seat.node) for seat in _ring(facts, gang, seats))
    return max(pods.values()) if len(pods) > 1 else 0


def _ring(facts, gang, seats):
    return covered([role.name for role in gang.roles if role.gpus], seats)
