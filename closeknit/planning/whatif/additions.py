"""The nodes that a scenario adds."""

from collections.abc import Container, Iterator, Sequence
from itertools import count, cycle, islice

from closeknit.models import InputError, Node, Round
from closeknit.models.errors import quoted, under, unknown
from closeknit.models.limits import MAX_NODES
from closeknit.planning.whatif.document import Addition
from closeknit.planning.whatif.makes import Makes, largest
from closeknit.state.cluster.tree import Domain
from closeknit.state.topology_index import TopologyIndex


class Extension:
    """New nodes for one round. They are called `new-1` and so on, in domains called such as `new-leaf-1`."""

    def __init__(self, round: Round, tree: TopologyIndex) -> None:
        self._round, self._tree, self._names = round, tree, _unused("new", tree.gpus)
        self._fresh = {level: _new_domains(round, level) for level in (*round.levels, *round.side_levels)}
        self._makes = Makes(round, tree)
        self._models: dict[tuple[str | None, ...], list[Node]] = {}

    def nodes(self, addition: Addition) -> list[Node]:
        round, tree, fresh = self._round, self._tree, self._fresh
        host = None if addition.in_ is None else _host(tree, addition.in_)
        rack = _rack(tree, addition.like)
        around = host or rack
        near = [tree.sites[name].node for name in around.nodes] if around else list(round.nodes)
        models, path = self._models_of(addition, rack, near), _path(round, host, near)
        joins = len(path) == len(round.levels)
        if joins and addition.racks:
            cause = f"{quoted(addition.in_)} is one rack already. Name a wider domain, or add only nodes."
            raise InputError(
                cause if host else "the round has no levels, so add nodes in place of racks", ("racks",)
            )
        each = addition.nodes or (len(models) if rack else largest(tree, tree.domains(tree.narrowest)) or 1)
        if len(round.nodes) + each * (addition.racks or 1) > MAX_NODES:
            raise InputError(f"takes the round past its limit of {MAX_NODES:,} nodes", code="pastLimit")
        path |= {level: next(fresh[level]) for level in round.levels[len(path) : -1]}
        nodes: list[Node] = []
        for _ in range(addition.racks or 1):
            place = path if joins else path | {round.levels[-1]: next(fresh[round.levels[-1]])}
            nodes += self._in_one_rack(list(islice(cycle(models), each)), place, near, joins)
        return nodes

    def _models_of(self, addition: Addition, rack: Domain | None, near: Sequence[Node]) -> list[Node]:
        like, machine, makes = addition.like, addition.machine, self._makes
        kind = like, machine, None if like or machine else addition.in_
        if kind not in self._models:
            if rack:
                self._models[kind] = makes.like_rack(rack)
            elif like:
                self._models[kind] = [makes.like_node(like)]
            else:
                self._models[kind] = [makes.of_machine(machine) if machine else makes.commonest(near)]
        return self._models[kind]

    def _in_one_rack(
        self, models: Sequence[Node], place: dict[str, str], near: Sequence[Node], joins: bool
    ) -> Iterator[Node]:
        """Those whose models share a domain of a side level share a new one, or the one of the rack."""
        sides: dict[tuple[str, str], str] = {}
        labelled = near[0].labels if near else ()
        for model in models:
            topology = dict(place)
            for level in filter(model.topology.__contains__, self._round.side_levels):
                if (side := (level, model.topology[level])) not in sides:
                    theirs = {node.topology.get(level) for node in near if joins}
                    sides[side] = (theirs.pop() if len(theirs) == 1 else None) or next(self._fresh[level])
                topology[level] = sides[side]
            labels = model.labels | {level: name for level, name in topology.items() if level in labelled}
            yield model.replace(name=next(self._names), topology=topology, labels=labels)


def _unused(stem: str, taken: Container[str | None]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{stem}-{number}") not in taken)


def _new_domains(round: Round, level: str) -> Iterator[str]:
    return _unused(f"new-{level.rpartition('/')[2][:200]}", {n.topology.get(level) for n in round.nodes})


def _host(tree: TopologyIndex, name: str) -> Domain:
    with under("in"):
        if (host := tree.domain(name)).level in tree.side_levels:
            raise InputError(f"must be a domain of {', '.join(tree.levels)}, not of {host.level}")
    return host


def _path(round: Round, host: Domain | None, near: Sequence[Node]) -> dict[str, str]:
    """The existing domains that they join. With none named, those above the racks that hold every node."""
    path = {}
    for level in round.levels[: round.levels.index(host.level) + 1 if host else -1]:
        names = {node.topology[level] for node in near if level in node.topology}
        if len(names) != 1:
            break
        path[level] = names.pop()
    return path


def _rack(tree: TopologyIndex, like: str | None) -> Domain | None:
    """The rack that `like` names, unless it names a node."""
    if like is None or like in tree.sites:
        return None
    with under("like"):
        if not tree.is_domain(like):
            racks = [one.name for one in tree.domains(tree.narrowest) if one.is_named]
            raise InputError(
                unknown("node", like, [*tree.sites, *racks], "nodes and racks"), code="unknownName"
            )
        if (rack := tree.domain(like)).level != tree.narrowest:
            raise InputError(f"must be a node or a {tree.narrowest}, not a {rack.level}")
    return rack
