"""The round that a scenario describes."""

from dataclasses import dataclass
from typing import Any

from closeknit.models import Gang, InputError, Maintenance, Queue, Round
from closeknit.models.document import Document
from closeknit.models.errors import quoted, under, unknown
from closeknit.planning.whatif.additions import Extension
from closeknit.planning.whatif.dates import seconds_until
from closeknit.planning.whatif.document import Scenario
from closeknit.planning.whatif.naming import changes
from closeknit.state.gangs.minimum import has_minimum
from closeknit.state.gangs.requeue import requeued
from closeknit.state.topology_index import TopologyIndex


@dataclass(frozen=True)
class EditedRound:
    round: Round
    """What the scenario leaves alone is the same object as today."""
    tree: TopologyIndex
    failed: tuple[str, ...] = ()
    drained: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()


def edited(today: Round, tree: TopologyIndex, scenario: Scenario) -> EditedRound:
    """An `InputError` has its place in the scenario."""
    round = today.with_options(**_stated(scenario.options)) if scenario.options else today
    for name, machine in scenario.machines.items():
        if round.machines.get(name, machine) != machine:
            raise InputError(
                f"there is already a machine {quoted(name)}", ("machines", name), code="duplicate"
            )
    if scenario.machines:
        round = round.replace(machines=round.machines | scenario.machines)
    for position, addition in enumerate(scenario.add):
        with under("add", position):
            round = round.replace(nodes=(*round.nodes, *Extension(round, tree).nodes(addition)))
        tree = TopologyIndex(round)
    round = _with_windows(_with_queues(_with_gangs(round, scenario), scenario), tree, scenario)
    causes: dict[str, str] = {}
    for field in ("fail", "drain"):
        for position, text in enumerate(getattr(scenario, field)):
            with under(field, position):
                causes |= {node: field for node in tree.nodes(text) if node not in causes}
    failed = tuple(node for node, cause in causes.items() if cause == "fail")
    drained = tuple(node for node, cause in causes.items() if cause == "drain")
    added = tuple(node.name for node in round.nodes[len(today.nodes) :])
    round = _with_outages(round, causes) if causes else round
    return EditedRound(round, tree, failed, drained, added, tuple(changes(scenario)))


def _stated(change: Document) -> dict[str, Any]:
    return {name: value for name, value in change if value is not None}


def _with_outages(round: Round, causes: dict[str, str]) -> Round:
    """A drain is planned, so a movable gang need not wait for `repairTimeout` to restart elsewhere, whole."""
    up = round.nodes_up()

    def after(gang: Gang) -> Gang:
        own = {causes[pod.node] for pod in gang.placement if pod.node in causes}
        if not own:
            return gang
        waited = 0 if has_minimum(gang, up) else gang.waited
        at_once = gang.movable and own == {"drain"}
        return gang.replace(waited=max(waited, round.options.repair_timeout) if at_once else waited)

    closed = round.with_nodes(causes, unschedulable=True, down=True).replace(
        gangs=tuple(map(after, round.gangs)),
        reservations=tuple(held for held in round.reservations if causes.keys().isdisjoint(held.nodes)),
    )
    return requeued(closed)


def _with_windows(round: Round, tree: TopologyIndex, scenario: Scenario) -> Round:
    windows = list(round.maintenance)
    for position, planned in enumerate(scenario.maintenance):
        with under("maintenance", position, "nodes"):
            nodes = tuple(dict.fromkeys(node for text in planned.nodes for node in tree.nodes(text)))
        with under("maintenance", position, "at"):
            start = seconds_until(round, planned.at)
        windows.append(Maintenance.model_construct(nodes=nodes, starts_in=start, duration=planned.duration))
    return round.replace(maintenance=tuple(windows)) if scenario.maintenance else round


def _with_gangs(round: Round, scenario: Scenario) -> Round:
    gangs = {gang.name: gang for gang in round.gangs}
    for position, name in enumerate(scenario.finish):
        if name not in gangs:
            raise InputError(unknown("gang", name, gangs), ("finish", position), code="unknownName")
    for name in scenario.finish:
        gangs.pop(name, None)
    reservations = tuple(held for held in round.reservations if held.gang not in scenario.finish)
    for position, gang in enumerate(scenario.submit):
        if gangs.setdefault(gang.name, gang) is not gang:
            raise InputError(
                f"there is already a gang {quoted(gang.name)}", ("submit", position, "name"), code="duplicate"
            )
        if gang.placement:
            raise InputError("a submitted gang waits, and has none", ("submit", position, "placement"))
    round.check_gangs(scenario.submit, "submit")
    for name, priority in scenario.priorities.items():
        if name not in gangs:
            raise InputError(unknown("gang", name, gangs), ("priorities", name), code="unknownName")
        gangs[name] = gangs[name].replace(priority=priority)
    return round.replace(gangs=tuple(gangs.values()), reservations=reservations)


def _with_queues(round: Round, scenario: Scenario) -> Round:
    if not scenario.queues:
        return round
    implied = {gang.queue: Queue(name=gang.queue) for gang in round.gangs if gang.queue}
    queues = {queue.name: queue for queue in round.queues} or implied
    for position, change in enumerate(scenario.queues):
        if change.name not in queues:
            raise InputError(
                unknown("queue", change.name, queues), ("queues", position, "name"), code="unknownName"
            )
        queues[change.name] = queues[change.name].replace(**_stated(change))
    return round.replace(queues=tuple(queues.values()))
