"""Every hard rule, listed by how much of a plan must be settled before it can be judged."""

from collections import Counter

from tests.reference import aside, caps, evictions, guarantees, neighbours, network
from tests.reference.packing import counters_suffice, devices_are_free, resources_fit
from tests.reference.reservations import reservations


def whole(facts, change):
    if change.action == "preempt":
        return True
    seats = [*facts.kept(change), *change.new]
    for role in facts.gangs[change.gang].roles:
        indexes = [seat.index for seat in seats if seat.role == role.name]
        if len(set(indexes)) < max(len(indexes), role.minimum) or max(indexes, default=0) >= role.replicas:
            return False
        if role.slices and any(seat.role == role.name for seat in change.new):
            size = role.slices[0].size
            if set(Counter(index // size for index in indexes).values()) != {size}:
                return False
    return True


def one_change_each(facts, changes):
    return len({change.gang for change in changes}) == len(changes)


def _capped(facts, changes, kind):
    """Each (cap of this kind, is it a quota, the pods that count toward it, the new ones among those)."""
    for name, queue in facts.queues.items():
        quota = None if queue.borrowing == "any" else queue.quota
        for cap, is_quota in ((queue.limit, False), (quota, True)):
            if isinstance(cap, kind):
                seats = facts.under(name, facts.after(changes))
                seats = [seat for seat in seats if not (is_quota and facts.gangs[seat.gang].preemptible)]
                yield cap, is_quota, seats, [s for change in changes for s in change.new if s in seats]


def limits_in_all(facts, changes):
    return all(
        facts.gpus(seats) <= 1000 * cap or not facts.gpus(new)
        for cap, _, seats, new in _capped(facts, changes, int | float)
    )


def limits_by_model(facts, changes):
    return all(
        facts.by_model(seats)[model] <= 1000 * cap.get(model, 0)
        for cap, is_quota, seats, new in _capped(facts, changes, dict)
        for model in facts.by_model(new)
        if is_quota or model in cap
    )


def _by_role(facts, changes):
    """Each (role, its pods that stay, its new pods)."""
    for change in changes:
        for role in facts.gangs[change.gang].roles:
            yield role, *(network.covered([role.name], some) for some in (facts.kept(change), change.new))


def one_model(facts, changes):
    for role, kept, new in _by_role(facts, changes):
        held, models = set(facts.by_model(kept)), set(facts.by_model(new))
        if not role.mix_models and not (models <= held if held else len(models) <= 1):
            return False
    return True


def rails(facts, changes):
    return all(
        len({facts.rails(seat) for seat in kept[:1] + new}) <= 1
        for role, kept, new in _by_role(facts, changes)
        if role.locality.rail == "required"
    )


def capacity(facts, changes):
    """The search never breaks this one, since it draws its pods from `packings`."""
    present = facts.after([change._replace(new=()) for change in changes])
    for seat in (seat for change in changes for seat in change.new):
        others = [other for other in present if other.node == seat.node]
        if not (
            seat.kit in facts.kits(seat.gang, seat.role, seat.node)
            and resources_fit(facts, others, [seat])
            and devices_are_free(facts, others, seat)
            and counters_suffice(facts, others, seat)
        ):
            return False
        present.append(seat)
    return True


PODS_OF_ONE_GANG = [
    whole,
    evictions.only_the_overdue_evict_themselves,
    evictions.min_runtime,
    evictions.may_preempt,
    evictions.may_move,
]
PODS_OF_ALL_GANGS = [
    one_change_each,
    evictions.evictions_serve_a_start,
    evictions.only_borrowers_lose,
    guarantees.no_guarantee_falls,
    evictions.disruption,
    evictions.move_budget,
    limits_in_all,
]
NODES_OF_ONE_GANG = [
    network.levels,
    network.slices,
    network.exclusive_slices,
    network.role_affinity,
    network.role_anti_affinity,
    network.maintenance,
    network.patience,
    aside.held_nodes,
    aside.spares,
]
NODES_OF_ALL_GANGS = [
    caps.flavors,
    caps.resource_limits,
    evictions.preemptions_make_room,
    evictions.moves_make_room,
    evictions.no_earlier_stage_gains,
    neighbours.gang_affinity,
    neighbours.gang_anti_affinity,
    neighbours.exclusive,
    neighbours.spread,
    reservations,
    aside.new_spares,
]
DEVICES_OF_ONE_GANG = [one_model, rails]
DEVICES = [*DEVICES_OF_ONE_GANG, evictions.quotas_keep_their_models, limits_by_model]


def hold(rules, facts, subject):
    return all(rule(facts, subject) for rule in rules)


def first_broken(facts, changes):
    """The name of a rule that a complete plan breaks, or None."""
    for rules, subjects in (
        (PODS_OF_ONE_GANG, changes),
        ([*PODS_OF_ALL_GANGS, capacity], [changes]),
        (NODES_OF_ONE_GANG, changes),
        ([*NODES_OF_ALL_GANGS, *DEVICES], [changes]),
    ):
        for rule in rules:
            if not all(rule(facts, subject) for subject in subjects):
                return rule.__name__
    return None
