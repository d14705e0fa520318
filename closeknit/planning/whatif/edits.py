"""The round that a scenario describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from closeknit.models import InputError, Queue, Round
from closeknit.models.errors import Place, quoted, unknown
from closeknit.planning.whatif.additions import Extension
from closeknit.planning.whatif.document import Scenario
from closeknit.planning.whatif.outages import without
from closeknit.state.topology_index import TopologyIndex


@dataclass(frozen=True)
class EditedRound:
    round: Round
    """What the scenario leaves alone is the same object as today."""
    tree: TopologyIndex
    failed: tuple[str, ...] = ()
    drained: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


def edited(today: Round, tree: TopologyIndex, scenario: Scenario) -> EditedRound:
    """An `InputError` has its place in the scenario."""
    round = today
    if scenario.options:
        stated = {name: value for name, value in scenario.options if value is not None}
        round = round.replace(options=round.options.replace(**stated))
    for name, machine in scenario.machines.items():
        if round.machines.get(name, machine) != machine:
            raise InputError(f"there is already a machine {quoted(name)}", ("machines", name))
    if scenario.machines:
        round = round.replace(machines=round.machines | scenario.machines)
    for position, addition in enumerate(scenario.add):
        with _at("add", position):
            new = Extension(round, tree).nodes(addition)
        round = round.replace(nodes=(*round.nodes, *new))
        tree = TopologyIndex(round)
    round = _with_queues(_with_gangs(round, scenario), scenario)
    out: dict[str, dict[str, None]] = {"fail": {}, "drain": {}}
    for field, nodes in out.items():
        for position, text in enumerate(getattr(scenario, field)):
            with _at(field, position):
                nodes |= dict.fromkeys(tree.nodes(text))
    failed, drained = out["fail"].keys(), out["drain"].keys() - out["fail"].keys()
    return EditedRound(
        without(round, failed, drained),
        tree,
        tuple(failed),
        tuple(name for name in out["drain"] if name in drained),
        tuple(node.name for node in round.nodes[len(today.nodes) :]),
    )


@contextmanager
def _at(*place: str | int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, (*place, *error.place)) from None


def _with_gangs(round: Round, scenario: Scenario) -> Round:
    gangs = {gang.name: gang for gang in round.gangs}
    for position, name in enumerate(scenario.finish):
        if name not in gangs:
            raise InputError(unknown("gang", name, gangs), ("finish", position))
    for name in scenario.finish:
        gangs.pop(name, None)
    reservations = tuple(held for held in round.reservations if held.gang not in scenario.finish)
    for position, gang in enumerate(scenario.submit):
        if gangs.setdefault(gang.name, gang) is not gang:
            raise InputError(f"there is already a gang {quoted(gang.name)}", ("submit", position, "name"))
        if gang.placement:
            raise InputError("a submitted gang waits, and has none", ("submit", position, "placement"))
    if scenario.submit:
        try:
            round.check_gangs(scenario.submit)
        except InputError as error:
            place: Place = ("submit", *error.place[1:])
            raise InputError(error.cause, place) from None
    for name, priority in scenario.priorities.items():
        if name not in gangs:
            raise InputError(unknown("gang", name, gangs), ("priorities", name))
        gangs[name] = gangs[name].replace(priority=priority)
    return round.replace(gangs=tuple(gangs.values()), reservations=reservations)


def _with_queues(round: Round, scenario: Scenario) -> Round:
    if not scenario.queues:
        return round
    implied = {gang.queue: Queue(name=gang.queue) for gang in round.gangs if gang.queue}
    queues = {queue.name: queue for queue in round.queues} or implied
    for position, change in enumerate(scenario.queues):
        if change.name not in queues:
            raise InputError(unknown("queue", change.name, queues), ("queues", position, "name"))
        stated = {name: value for name, value in change if value is not None}
        queues[change.name] = queues[change.name].replace(**stated)
    return round.replace(queues=tuple(queues.values()))
