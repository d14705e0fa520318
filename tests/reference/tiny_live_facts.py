"""What only a live cluster knows, laid over a tiny round."""

from closeknit.models import EvictionAllowance


def _down(dice, round):
    busy = sorted({pod.node for gang in round.gangs for pod in gang.placement})
    name = dice.choice(busy or [round.nodes[0].name])
    return round.replace(nodes=tuple(node.replace(down=node.name == name) for node in round.nodes))


def _overdue(dice, round):
    return round.replace(
        gangs=tuple(gang.replace(overdue=dice.choice([None, True, False])) for gang in round.gangs)
    )


def _allowance(dice, round):
    allowance = EvictionAllowance(per_hour=dice.choice([0, 1, 2]), left=dice.choice([None, None, 0, 1]))
    return round.replace(eviction_allowance=allowance)


def _held_room(dice, round):
    up = {node.name for node in round.nodes if not node.down}
    whole = [
        gang
        for gang in round.gangs
        if sum(pod.node in up for pod in gang.placement) == sum(role.replicas for role in gang.roles)
    ]
    held = tuple(dice.sample(whole, min(1, len(whole))))
    return round.replace(gangs=tuple(gang for gang in round.gangs if gang not in held), held_room=held)


LIVE_FACTS = {"down": _down, "overdue": _overdue, "allowance": _allowance, "held_room": _held_room}
