"""Parts to one round. Every error still points into the file that caused it.

Nodes take the order of the file that lays out the network, and gangs the order of the files. A node, queue
or gang that is listed twice in one document is an error. A file that adds a level above another file's
narrowest must give that file's nodes a domain there. Two files must give a reservation's gang the same
nodes. A machine's counters must be in the file of the devices that consume them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from closeknit.adapters.core.source import Decoded, Part, SourceLocation
from closeknit.adapters.fabric import attach
from closeknit.adapters.fabric.nvidia_smi import MachinePart
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.fabric.tree import off_the_fabric
from closeknit.adapters.merge import overlay, slips
from closeknit.adapters.merge.faults import with_faults_of_names
from closeknit.adapters.merge.lists import Entries, by_name, gangs, one_after_another, reservations
from closeknit.adapters.merge.values import SourcedValue, by_member, combine, contradiction, origin
from closeknit.models import Round, hostlist
from closeknit.models.errors import InputError, Place, code_of, quoted
from closeknit.models.limits import MAX_NODES
from closeknit.state.gangs.requeue import requeued

_TREES = ("levels", "sideLevels")


def merge(parts: Sequence[Part]) -> Round:
    try:
        round = _round_of(parts)
    except InputError as error:
        raise (with_faults_of_names(error, parts) if len(parts) > 1 else error) from None
    has_slurms_network = any(isinstance(part, FabricPart) and part.is_slurms for part in parts)
    if has_slurms_network and not any(part.is_cluster for part in parts):
        round = round.replace(scheduler="slurm")
    slips.warn_of_short_names(round)
    return slips.hold_gangs_without_units(requeued(round), parts)


def _round_of(parts: Sequence[Part]) -> Round:
    fabrics = [part for part in parts if isinstance(part, FabricPart)]
    machines = [part for part in parts if isinstance(part, MachinePart)]
    plain = [part for part in parts if not isinstance(part, FabricPart | MachinePart)]
    if len(parts) == len(plain) < 2:
        return parts[0].parse(Round) if parts else Round()
    outlines = _outlines(plain)
    if fabrics:
        nodes = {entry[0].value.name: None for entry in _nodes(by_member(outlines).get("nodes", []))}
        laid, outlines = overlay.lay(fabrics, outlines, nodes)
        if len(parts) == 1:
            return laid[0].parse(Round)
        outlines = _outlines(laid) + outlines
    if not machines:
        return _merged(outlines)
    defined = attach.definitions(machines, [outline.value for outline in outlines])
    round = _merged(outlines + _outlines(defined))
    return attach.attach(round, machines, is_cluster=any(part.is_cluster for part in plain))


def _outlines(parts: Sequence[Part]) -> list[SourcedValue]:
    return [SourcedValue(part.outline, part) for part in parts]


def _merged(outlines: list[SourcedValue]) -> Round:
    stated = by_member(outlines)
    stated["levels"] = [_normal_levels(source) for source in stated.get("levels", [])]
    trees = {key: stated[key] for key in _TREES if stated.get(key)}
    lists = {key: entries_of(stated.get(key, [])) for key, entries_of in _LISTS.items()}
    fields = {key: combine(stated[key]) for key in stated if key not in _TREES and key not in lists}
    fields |= {key: _longest(levels).value for key, levels in trees.items()}
    fields |= {key: [_entry(key, sources) for sources in entries] for key, entries in lists.items()}

    def locate(place: Place) -> SourceLocation:
        key, *rest = place
        if key in lists and rest:
            return origin(lists[str(key)][int(rest[0])], tuple(rest[1:]))
        return origin([_longest(trees[str(key)])] if key in trees else stated[str(key)], tuple(rest))

    round = Decoded(fields, locate).parse(Round)
    for levels in trees.values():
        _check_added_levels(round, levels, lists["nodes"])
    if any(outline.part.is_fabric for outline in outlines):
        _warn_of_nodes_off_the_fabric(round, lists["nodes"])
    return round


def _entry(key: str, sources: list[SourcedValue]) -> Any:
    if len(sources) == 1:
        return sources[0].value
    return combine(sources, f"{key.removesuffix('s')} {quoted(sources[0].value.name)}")


def _normal_levels(source: SourcedValue) -> SourcedValue:
    alone = Decoded({"levels": source.value}, source.part.locate).parse(Round)
    return SourcedValue(alone.levels, source.part, source.place)


def _longest(levels: list[SourcedValue]) -> SourcedValue:
    """A file may name only the levels that it uses, so long as it keeps their order."""
    longest = max(levels, key=lambda source: len(source.value))
    for source in levels:
        if source.value != tuple(level for level in longest.value if level in source.value):
            fabric_first = sorted([longest, source], key=lambda one: not one.part.is_fabric)
            raise contradiction(fabric_first[0], fabric_first[1])
    return longest


def _check_added_levels(round: Round, levels: list[SourcedValue], nodes: Entries) -> None:
    """A node that lacks a level is alone there, so a wider level added elsewhere would split every leaf."""
    tree = _longest(levels).value
    for shorter in levels:
        narrowest = tree.index(shorter.value[-1]) if shorter.value else 0
        for level in (level for level in tree[:narrowest] if level not in shorter.value):
            for node, sources in zip(round.nodes, nodes, strict=True):
                stated = (one.value.topology for one in sources if one.part is shorter.part)
                if level not in node.topology and any(own.keys() & set(tree) for own in stated):
                    cause = f"{shorter.location} has only {', '.join(shorter.value)}"
                    cause += f", and no file gives node {quoted(node.name)} a domain at {quoted(level)}"
                    raise _longest(levels).location.error(cause, "conflict")


def _nodes(lists: list[SourcedValue]) -> Entries:
    def placed_nodes(nodes: SourcedValue) -> tuple[bool, int]:
        return nodes.part.is_fabric, sum(bool(node.topology) for node in nodes.value)

    nodes: dict[str, list[SourcedValue]] = {}
    # The file that lays out the network sets the order of the nodes, wherever it stands among the files.
    for stated in sorted(lists, key=placed_nodes, reverse=True):
        count = 0
        for position, node in enumerate(stated.value):
            entry = SourcedValue(node, stated.part, ("nodes", position))
            names = _written_out(entry, MAX_NODES - count)
            count += len(names)
            for name in names:
                sources = nodes.setdefault(name, [])
                if sources and sources[-1].part is stated.part:
                    raise origin([entry], ("name",)).error(
                        f"there is already a node {quoted(name)}", "duplicate"
                    )
                alone = node if name == node.name else node.replace(name=name)
                sources.append(SourcedValue(alone, entry.part, entry.place))
            if len(nodes) > MAX_NODES:
                cause = f"{quoted(node.name)} takes the round past its limit of {MAX_NODES:,} nodes"
                raise origin([entry], ("name",)).error(cause, "pastLimit")
    return list(nodes.values())


def _written_out(entry: SourcedValue, limit: int) -> list[str]:
    try:
        names = hostlist.expand(entry.value.name, limit)
    except ValueError as error:
        raise origin([entry], ("name",)).error(str(error), code_of(error)) from None
    if entry.value.ip and len(names) > 1:
        raise origin([entry], ("ip",)).error("a range of nodes cannot share one address", "conflict")
    return names


def _warn_of_nodes_off_the_fabric(round: Round, nodes: Entries) -> None:
    strays = {
        node.name: sources
        for node, sources in zip(round.nodes, nodes, strict=True)
        if node.topology.keys().isdisjoint(round.levels)
    }
    if strays:
        origin(next(iter(strays.values())), ("name",)).warn(off_the_fabric(list(strays)))


_LISTS: dict[str, Callable[[list[SourcedValue]], Entries]] = {
    "nodes": _nodes,
    "queues": partial(by_name, what="queue"),
    "gangs": gangs,
    "heldRoom": one_after_another,
    "disruptionBudgets": one_after_another,
    "maintenance": one_after_another,
    "reservations": reservations,
    "restarts": one_after_another,
    "spares": one_after_another,
}
