"""The rules between gangs: affinities by selector, exclusive domains and spread."""

from collections import Counter

from closeknit.models import NODE, Affinity
from tests.reference.eligibility import in_node_set, may_use
from tests.reference.network import covered


def _matching(facts, selector, seats):
    return [seat for seat in seats if selector.items() <= facts.labels(seat).items()]


def _selected(facts, rule, seats):
    """The pods that an affinity or an anti-affinity heeds."""
    found = _matching(facts, rule.selector, seats)
    if rule.ignore_missing_level and rule.level != NODE:
        return [seat for seat in found if rule.level in facts.nodes[seat.node].topology]
    return found


def _others(facts, gang, rule, seats):
    return [seat for seat in _selected(facts, rule, seats) if seat.gang != gang]


def _follows(facts, rule, seat):
    return any(
        own.by_pod and (own.selector, own.level, own.required) == (rule.selector, rule.level, rule.required)
        for own in facts.gangs[seat.gang].affinity
        if covered(own.roles, [seat])
    )


def _lonely(facts, change, rule, changes):
    """In how many domains of its new pods an affinity fails."""
    own, after = covered(rule.roles, change.new), facts.after(changes)
    matching = _matching(facts, rule.selector, own)

    def without(seats, company):
        return len(facts.domains(rule.level, seats) - facts.domains(rule.level, company))

    if not rule.by_pod:
        others = _others(facts, change.gang, rule, after)
        return without(own, others) if others or not matching else 0
    company = _selected(facts, rule, after)
    followers = [s for each in changes for s in each.new if s in company and _follows(facts, rule, s)]
    leaders = [seat for seat in company if seat not in followers]
    if not leaders and len(facts.domains(rule.level, followers)) <= 1:
        leaders = followers or matching
    return without(matching, leaders) + without([seat for seat in own if seat not in matching], company)


def _crowd(facts, gang, rule, own, others):
    """The pods that an anti-affinity is against, in the domains of its own."""
    domains = facts.domains(rule.level, covered(rule.roles, own))
    return [s for s in _others(facts, gang, rule, others) if facts.domain(rule.level, s.node) in domains]


def _by_selector(rules, required):
    return [rule for rule in rules if rule.selector is not None and rule.required == required]


def prefers_other_gangs(round):
    """Then starting one more gang can make a plan worse."""
    rules = (rule for gang in round.gangs for rule in (*gang.affinity, *gang.anti_affinity, *gang.spread))
    return bool(_by_selector(rules, required=False))


def broken_preferences_between_gangs(facts, change, changes):
    gang, count = facts.gangs[change.gang], 0
    for rule in _by_selector(gang.affinity, required=False):
        count += rule.weight * _lonely(facts, change, rule, changes)
    for rule in _by_selector(gang.anti_affinity, required=False):
        crowd = _crowd(facts, gang.name, rule, change.new, facts.after(changes))
        count += rule.weight * len(crowd if rule.by_pod else facts.domains(rule.level, crowd))
    for rule in _by_selector(gang.spread, required=False):
        count += _beyond_the_skew(facts, change, rule, changes)
    return count


def gang_affinity(facts, changes):
    return not any(
        _lonely(facts, change, rule, changes)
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
        _crowd(facts, gang, rule, [seat for seat in own if seat.gang == gang], others)
        for own, others in ((new, after), (after, new))
    )


def spread(facts, changes):
    return not any(
        _beyond_the_skew(facts, change, rule, changes)
        for change in changes
        for rule in _by_selector(facts.gangs[change.gang].spread, required=True)
    )


def _is_left_out(facts, selector, seat):
    own = [rule for rule in facts.gangs[seat.gang].spread if rule.selector == selector]
    return own and not facts.role(seat).labels and not any(covered(rule.roles, [seat]) for rule in own)


def _beyond_the_skew(facts, change, rule, changes):
    """The pods too many in the fullest domain that gets a new one."""
    counted = _matching(facts, rule.selector, facts.after(changes))
    counted = [seat for seat in counted if not _is_left_out(facts, rule.selector, seat)]
    if rule.nodes:
        nodes = [name for name, node in facts.nodes.items() if in_node_set(facts.round, rule.nodes, node)]
        counted = [seat for seat in counted if seat.node in nodes]
    else:
        roles = [role for role in facts.gangs[change.gang].roles if role.name in (rule.roles or [role.name])]
        nodes = [
            name for name, node in facts.nodes.items() if any(may_use(facts.round, r, node) for r in roles)
        ]
    pods = Counter(facts.domain(rule.level, seat.node) for seat in counted)
    compared = {facts.domain(rule.level, node) for node in nodes}
    emptiest = min(pods[domain] for domain in compared) if len(compared) >= rule.min_domains else 0
    entered = facts.domains(rule.level, covered(rule.roles, change.new))
    return max([0, *(pods[domain] - emptiest - rule.max_skew for domain in entered)])
