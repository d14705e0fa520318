"""A plan as the search sees it: at most one change for each gang."""

from typing import NamedTuple

from closeknit.models import Eviction, Placement, Plan, Pod


class Kit(NamedTuple):
    """The devices of one pod, each list in sorted order."""

    gpus: tuple[str, ...] = ()
    nics: tuple[str, ...] = ()
    answers: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @property
    def names(self):
        return {*self.gpus, *self.nics, *(name for _, names in self.answers for name in names)}


class Seat(NamedTuple):
    """One pod. The search settles which pods there are, then their nodes, and then their kits."""

    gang: str
    role: str
    index: int
    node: str = ""
    kit: Kit = Kit()
    flavors: tuple[str, ...] = ()


class Change(NamedTuple):
    gang: str
    action: str
    """`add`, `preempt` or `move`."""
    new: tuple[Seat, ...] = ()
    stopped: tuple[Seat, ...] = ()
    for_: str | None = None

    @property
    def for_another(self):
        return self.for_ not in (None, self.gang)


def seat_of(gang, pod):
    answers = tuple(sorted((request, tuple(sorted(names))) for request, names in pod.devices.items()))
    kit = Kit(tuple(sorted(pod.gpus)), tuple(sorted(pod.nics)), answers)
    return Seat(gang, pod.role, pod.index, pod.node, kit, pod.flavors)


def changes_of(facts, plan):
    """The plan must name gangs, roles and nodes that exist, and stop only pods that are held."""
    changes = [
        Change(placement.gang, "add", tuple(seat_of(placement.gang, pod) for pod in placement.pods))
        for placement in plan.placements
    ]
    for eviction in plan.evictions:
        listed = tuple(seat_of(eviction.gang, pod) for pod in eviction.pods)
        held = facts.held[eviction.gang]
        if eviction.action == "move":
            changes.append(Change(eviction.gang, "move", listed, held, eviction.for_))
        else:
            named = {(seat.role, seat.index) for seat in listed or held}
            stopped = tuple(seat for seat in held if (seat.role, seat.index) in named)
            changes.append(Change(eviction.gang, "preempt", (), stopped, eviction.for_))
    return changes


def plan_of(changes):
    return Plan(
        placements=[Placement(gang=c.gang, pods=_pods(c.new)) for c in changes if c.action == "add"],
        evictions=[
            Eviction(gang=c.gang, action=action, for_=c.for_, pods=_pods(c.new or c.stopped))
            for action in ("preempt", "move")
            for c in changes
            if c.action == action
        ],
    )


def _pods(seats):
    return [
        Pod(
            role=role,
            index=index,
            node=node,
            gpus=kit.gpus,
            nics=kit.nics,
            devices=dict(kit.answers),
            flavors=flavors,
        )
        for _, role, index, node, kit, flavors in sorted(seats)
    ]
