"""Plans that are valid or nearly so, where two judges are most likely to differ."""

import random

from tests.reference import caps
from tests.reference.changes import Change, Kit, Seat, changes_of, plan_of
from tests.reference.facts import Facts
from tests.reference.options import intents
from tests.reference.packing import packings
from tests.reference.rules import first_broken


def random_plans(round, start, seed, count):
    """A walk from `start`. Each plan redoes one or two gangs of the last valid one."""
    dice, facts = random.Random(seed), Facts(round)
    valid = changes_of(facts, start)
    choices = {name: intents(facts, name) for name in facts.gangs}
    for _ in range(count):
        names = dice.sample(list(facts.gangs), min(len(facts.gangs), dice.choice([1, 1, 2])))
        changes = [change for change in valid if change.gang not in names or dice.random() < 0.02]
        for name in sorted(names, key=facts.waiting):
            if dice.random() < 0.2:
                changes += _any_intent(dice, facts, name, changes)
            elif choices[name] and dice.random() < 0.8:
                changes.append(_seated(dice, facts, dice.choice(choices[name]), changes))
        if first_broken(facts, changes) is None:
            valid = changes
        yield plan_of(changes)


def _any_intent(dice, facts, name, changes):
    held, for_ = facts.held[name], dice.choice(list(facts.gangs))
    pods = [Seat(name, role.name, i) for role in facts.gangs[name].roles for i in range(role.replicas)]
    some = tuple(seat for seat in pods if dice.random() < 0.7)
    stopped = tuple(seat for seat in held if dice.random() < 0.7)
    found = [Change(name, "add", some)] if some else []
    found += [Change(name, "preempt", (), stopped, for_)] if stopped else []
    found += [Change(name, "move", some, held, for_)] if some and held else []
    return [_seated(dice, facts, dice.choice(found), changes)] if found else []


def _seated(dice, facts, intent, changes):
    change = intent._replace(new=())
    for pod in intent.new:
        present, careless = facts.after([*changes, change]), dice.random() < 0.1
        for node in dice.sample(list(facts.nodes), len(facts.nodes)):
            seat = pod._replace(node=node)
            free = list(packings(facts, [each for each in present if each.node == node], [seat]))
            if free or careless:
                break
        seat = (
            dice.choice(free)[0] if free and not careless else seat._replace(kit=_any_kit(dice, facts, seat))
        )
        change = change._replace(new=(*change.new, seat))
    return caps.with_any_flavors(dice, facts, change)


def _any_kit(dice, facts, seat):
    role, machine = facts.role(seat), facts.machines[seat.node]

    def some(devices, count):
        count = dice.randint(1, 2) if count == "all" else count
        return tuple(sorted(device.name for device in dice.sample(devices, min(count, len(devices)))))

    options = [dice.choice(list(request.options.items())) for request in role.device_requests]
    answers = sorted((name, some(machine.all_devices, option.count)) for name, option in options)
    return Kit(some(machine.gpus, role.gpus), some(machine.nics, role.nics), tuple(answers))
