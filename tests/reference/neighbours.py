"""The rules between gangs: affinities by selector, exclusive domains, spread and reservations."""

from collections import Counter

from closeknit.models import Affinity
from tests.reference.eligibility import may_use
from tests.reference.evictions import could_preempt
from tests.reference.network import covered, patience_left
from tests.reference.standing import turn


def _matching(facts, selector, seats):
    return [seat for seat in seats if selector.items() <= facts.gangs[seat.gang].labels.items()]


def _others(facts, gang, rule, seats):
    return [seat for seat in _matching(facts, rule.selector, seats) if seat.gang != gang]


def _lonely(facts, change, rule, after):
    """The domains of its new pods in which an affinity fails."""
    others = _others(facts, change.gang, rule, after)
    if not others and _matching(facts, rule.selector, change.new):
        return set()
    return facts.domains(rule.level, covered(rule.roles, change.new)) - facts.domains(rule.level, others)


def _crowded(facts, gang, rule, own, others):
    """The domains in which its own pods meet others that the anti-affinity is against."""
    others = _others(facts, gang, rule, others)
    return facts.domains(rule.level, covered(rule.roles, own)) & facts.domains(rule.level, others)


def _by_selector(rules, required):
    return [rule for rule in rules if rule.selector is not None and rule.required == required]


def broken_preferences_between_gangs(facts, change, changes):
    gang, count = facts.gangs[change.gang], 0
    for rule in _by_selector(gang.affinity, required=False):
        count += len(_lonely(facts, change, rule, facts.after(changes)))
    for rule in _by_selector(gang.anti_affinity, required=False):
        count += len(_crowded(facts, gang.name, rule, change.new, facts.after(changes)))
    return count


def gang_affinity(facts, changes):
    return not any(
        _lonely(facts, change, rule, facts.after(changes))
        for change in changes
        for rule in _by_selector(facts.gangs[change.gang].affinity, required=True)
    )


def gang_anti_affinity(facts, changes):
    return all(
        _kept_apart(facts, changes, name, rule)
        for name, gang in facts.gangs.items()
        for rule in _by_selector(gang.anti_affinity, required=True)
    )


def exclusive(facts, changes):
    return all(
        _kept_apart(facts, changes, name, Affinity(level=gang.topology.exclusive, selector={}))
        for name, gang in facts.gangs.items()
        if gang.topology.exclusive
    )


def _kept_apart(facts, changes, gang, rule):
    after, new = facts.after(changes), [seat for change in changes for seat in change.new]
    return not any(
        _crowded(facts, gang, rule, [seat for seat in own if seat.gang == gang], others)
        for own, others in ((new, after), (after, new))
    )


def spread(facts, changes):
    for change in changes:
        gang = facts.gangs[change.gang]
        for rule in gang.spread if change.new else ():
            matching = _matching(facts, rule.selector, facts.after(changes))
            pods = Counter(facts.domain(rule.level, seat.node) for seat in matching)
            counted = [
                pods[facts.domain(rule.level, name)]
                for name, node in facts.nodes.items()
                if any(may_use(facts.round, role, node) for role in gang.roles)
            ]
            fullest = max(pods[domain] for domain in facts.domains(rule.level, change.new))
            if fullest - min(counted, default=0) > rule.max_skew:
                return False
    return True


def reservations(facts, changes):
    placed = {change.gang for change in changes if change.new}
    return all(
        _may_backfill(facts, change, owner, nodes)
        for owner, nodes in ((owner, held.nodes) for owner, held in facts.reserved.items())
        if owner in facts.gangs
        and not facts.running(owner)
        and owner not in placed
        and set(nodes) <= set(facts.nodes)
        for change in changes
        if any(seat.node in nodes for seat in change.new)
    )


def _may_backfill(facts, change, owner, nodes):
    gang = facts.gangs[change.gang]
    ends = [facts.gangs[seat.gang].duration for seat in facts.all_held if seat.node in nodes]
    served = change.for_ or change.gang
    if facts.reserved[owner].patient:
        in_time = gang.duration is not None and gang.duration <= patience_left(facts, owner)
        return in_time or turn(facts, served)[0] <= turn(facts, owner)[0]
    return (
        turn(facts, served) < turn(facts, owner)
        or (facts.starving(served) and turn(facts, served) == turn(facts, owner))
        or could_preempt(facts, owner, gang.name)
        or (gang.duration is not None and any(end is not None and gang.duration <= end for end in ends))
    )
