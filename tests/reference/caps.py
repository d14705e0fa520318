"""Flavors, and queues' limits and guarantees of any resource: the rules, and random rounds that use them."""

from itertools import product

from closeknit.models.units import thousandths


def _has(facts, flavor, node):
    node = facts.nodes[node]
    labelled = all(node.labels.get(key) == value for key, value in flavor.node_selector.items())
    return labelled and not set(node.taints) & set(flavor.without_taints)


def _covered(choice, seats):
    return [seat for seat in seats if not choice.roles or seat.role in choice.roles]


def _flavor(facts, choice, seats):
    """Of some pods of one gang."""
    seats = _covered(choice, seats)
    named = [one for one in choice.one_of if any(one.name in seat.flavors for seat in seats)]
    suited = [one for one in choice.one_of if all(_has(facts, one, seat.node) for seat in seats)]
    return (named or suited or choice.one_of)[0]


def _new_flavor(facts, choice, change):
    return _flavor(facts, choice, _covered(choice, facts.kept(change)) or change.new)


def _named(facts, change, chosen):
    choices = facts.gangs[change.gang].flavors

    def names(seat):
        return tuple(
            one.name for choice, one in zip(choices, chosen, strict=True) if _covered(choice, [seat])
        )

    return change._replace(new=tuple(seat._replace(flavors=names(seat)) for seat in change.new))


def in_each_flavor(facts, way):
    found = {_named(facts, way, one) for one in product(*(c.one_of for c in facts.gangs[way.gang].flavors))}
    return [one for one in sorted(found) if flavors(facts, [one])]


def with_any_flavors(dice, facts, change):
    chosen = [dice.choice(choice.one_of) for choice in facts.gangs[change.gang].flavors]
    return _named(facts, change, chosen) if chosen and dice.random() < 0.7 else change


def flavors(facts, changes):
    for change in changes:
        for choice in facts.gangs[change.gang].flavors:
            flavor = _new_flavor(facts, choice, change)
            others = {one.name for one in choice.one_of} - {flavor.name}
            if any(
                others & set(s.flavors) or not _has(facts, flavor, s.node)
                for s in _covered(choice, change.new)
            ):
                return False
    return True


def _amount(facts, seat, resource):
    role = facts.role(seat)
    return role.milli_gpus if resource == "gpus" else thousandths(role.resources.get(resource, 0))


def _pods(facts, changes):
    """Each (pod after the changes, whether it is new, the flavor that it has by each choice)."""
    stopped = {seat for change in changes for seat in change.stopped}
    for seat in facts.all_held:
        if seat not in stopped:
            choices = facts.gangs[seat.gang].flavors
            yield seat, False, [(one, _flavor(facts, one, facts.held[seat.gang])) for one in choices]
    for change in changes:
        given = [(one, _new_flavor(facts, one, change)) for one in facts.gangs[change.gang].flavors]
        yield from ((seat, True, given) for seat in change.new)


class _Usage:
    """Of one resource, under one flavor or in all. The queue `()` is the whole cluster."""

    def __init__(self, facts, changes, resource, flavor):
        self.facts, self.key = facts, (resource, flavor)
        self.pods = [
            (seat, is_new, _amount(facts, seat, resource))
            for seat, is_new, given in _pods(facts, changes)
            if flavor is None
            or any(
                one.name == flavor
                and _covered(choice, [seat])
                and resource in (choice.resources or [resource])
                for choice, one in given
            )
        ]

    def stated(self, queue, field):
        entries = self.facts.queues[queue].resources if queue != () else ()
        return sum(
            thousandths(getattr(one, field)) for one in entries if (one.resource, one.flavor) == self.key
        )

    def children(self, queue):
        return [
            name
            for name, one in self.facts.queues.items()
            if one.parent == (queue or None) and queue is not None
        ]

    def total(self, queue, guaranteed=False, firm=False, new=False):
        own = sum(
            amount
            for seat, is_new, amount in self.pods
            if self.facts.gangs[seat.gang].queue == queue
            and (is_new or not new)
            and not (firm and self.facts.gangs[seat.gang].preemptible)
        )
        below = (
            max(self.total(child, guaranteed, firm, new), guaranteed * self.stated(child, "guarantee"))
            for child in self.children(queue)
        )
        return own + sum(below) + (0 if new else self.stated(queue, "used"))


def _bounds(facts):
    """Each (queue, resource, flavor, the most, whether it is a quota)."""
    for name, queue in facts.queues.items():
        if isinstance(queue.limit, int | float):
            yield name, "gpus", None, thousandths(queue.limit), False
        for one in queue.resources:
            if one.limit is not None:
                yield name, one.resource, one.flavor, thousandths(one.limit), False
            if one.quota is not None and queue.borrowing != "any":
                yield name, one.resource, one.flavor, thousandths(one.quota), True
            if one.guarantee and not one.flavor:
                yield (), one.resource, None, _size(facts, one.resource), False


def _size(facts, resource):
    closed = facts.closed
    machines = [machine for name, machine in facts.machines.items() if name not in closed]
    size = sum(len(one.gpus) if resource == "gpus" else one.resources.get(resource, 0) for one in machines)
    return thousandths(size) + sum(
        _amount(facts, seat, resource) for seat in facts.all_held if seat.node in closed
    )


def resource_limits(facts, changes):
    for queue, resource, flavor, most, firm in (
        _bounds(facts) if any(q.resources for q in facts.round.queues) else ()
    ):
        before, after = (_Usage(facts, some, resource, flavor) for some in ([], changes))
        if not after.total(queue, firm=firm, new=True):
            continue
        if after.total(queue, firm=firm) > most:
            return False
        if not firm and after.total(queue, True) > max(most, before.total(queue, True)):
            return False
    return True


def add_to(dice, cluster, gangs):
    """To a tiny round."""
    offered = [
        {"name": "a", "nodeSelector": {"pool": "a"}},
        {"name": "b", "nodeSelector": {"pool": "b"}},
        {"name": "any"},
        {"name": "clean", "withoutTaints": [{"key": "team", "value": "x"}]},
    ]
    names = [None, *(one["name"] for one in offered * 2)] if dice.has("flavors") else [None]
    for queue in cluster["queues"] if dice.has("resource_limits") else ():
        keys = {(dice.choice(["gpus", "gpus", "cpu"]), dice.choice(names)): None for _ in names[:6] * 2}
        queue["resources"] = [
            {"resource": resource, "flavor": flavor}
            | {
                field: dice.choice([0, 1, 1.5, 2, 3, 4, 6])
                for field, chance in (("limit", 0.6), ("quota", 0.2), ("guarantee", 0.4), ("used", 0.1))
                if dice.random() < chance
            }
            for resource, flavor in keys
        ]
    for gang in gangs:
        if not dice.has("flavors", 0.8):
            continue
        roles, order = [role["name"] for role in gang["roles"]], dice.sample(offered, 4)
        gang["flavors"] = dice.choice(
            [
                [{"oneOf": order[: dice.randint(1, 3)]}],
                [{"roles": [role], "oneOf": order[:2]} for role in roles],
                [{"resources": ["gpus"], "oneOf": order[:2]}, {"resources": ["cpu"], "oneOf": order[2:]}],
            ]
        )
        if "placement" in gang and dice.random() < 0.5:
            gang["placement"] = [pod | {"flavors": [order[1]["name"]]} for pod in gang["placement"]]
