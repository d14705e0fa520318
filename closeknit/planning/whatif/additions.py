"""The nodes that a scenario adds."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import count, islice

from closeknit.models import InputError, Node, Round
from closeknit.models.errors import quoted, under, unknown
from closeknit.models.limits import MAX_NODES
from closeknit.planning.whatif.document import Addition
from closeknit.state.cluster.tree import Domain
from closeknit.state.topology_index import TopologyIndex


class Extension:
    """New nodes for one round. They are called `new-1` and so on, in domains called such as `new-leaf-1`."""

    def __init__(self, round: Round, tree: TopologyIndex) -> None:
        self._round, self._tree, self._names = round, tree, _unused("new", tree.gpus)
        self._fresh = {level: _new_domains(round, level) for level in (*round.levels, *round.side_levels)}
        self._models: dict[tuple[str | None, ...], Node] = {}

    def nodes(self, addition: Addition) -> list[Node]:
        round, tree, fresh = self._round, self._tree, self._fresh
        host = None if addition.in_ is None else _host(tree, addition.in_)
        near = [tree.sites[name].node for name in host.nodes] if host else list(round.nodes)
        kind = addition.like, addition.machine, None if addition.like or addition.machine else addition.in_
        if kind not in self._models:
            self._models[kind] = _model(round, tree, addition, near)
        model, path = self._models[kind], _path(round, host, near)
        joins = len(path) == len(round.levels)
        if joins and addition.racks:
            cause = f"{quoted(addition.in_)} is one rack already. Name a wider domain, or add only nodes."
            raise InputError(
                cause if host else "the round has no levels, so add nodes in place of racks", ("racks",)
            )
        each = addition.nodes or max((len(one.nodes) for one in tree.domains(tree.narrowest)), default=1)
        if len(round.nodes) + each * (addition.racks or 1) > MAX_NODES:
            raise InputError(f"takes the round past its limit of {MAX_NODES:,} nodes")
        path |= {level: next(fresh[level]) for level in round.levels[len(path) : -1]}
        nodes = []
        for _ in range(addition.racks or 1):
            topology = path if joins else path | {round.levels[-1]: next(fresh[round.levels[-1]])}
            for level in filter(model.topology.__contains__, round.side_levels):
                theirs = {node.topology.get(level) for node in near}
                shared = theirs.pop() if joins and len(theirs) == 1 else None
                topology = topology | {level: shared or next(fresh[level])}
            labelled = near[0].labels if near else ()
            labels = model.labels | {level: name for level, name in topology.items() if level in labelled}
            names = islice(self._names, each)
            nodes += [model.replace(name=name, topology=topology, labels=labels) for name in names]
        return nodes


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


def _model(round: Round, tree: TopologyIndex, addition: Addition, near: Sequence[Node]) -> Node:
    """It has the labels and taints that the nodes of its kind share, which leaves out their own names."""
    sites = tree.sites
    if addition.like is not None:
        if addition.like not in sites:
            raise InputError(unknown("node", addition.like, sites), ("like",))
        sample = sites[addition.like].node
    elif addition.machine is not None:
        if addition.machine not in round.machines:
            raise InputError(unknown("machine", addition.machine, round.machines), ("machine",))
        sample = Node(name="new", machine=addition.machine)
    else:
        kinds = Counter(sites[node.name].layout for node in near if tree.gpus[node.name])
        if not kinds:
            raise InputError("is required, as no node there has a GPU", ("machine",))
        sample = next(node for node in near if sites[node.name].layout is kinds.most_common(1)[0][0])
    machine = round.machine_of(sample)
    alike = [node for node in round.nodes if (other := round.machine_of(node)) is machine or other == machine]
    first = sample if sample.name in sites and not addition.machine else alike[0] if alike else sample
    if addition.like is not None and len(alike) > 1:
        counts = Counter(label for node in alike for label in node.labels.items())
        labels = {key: value for key, value in first.labels.items() if counts[key, value] > 1}
        taints = first.taints
    else:
        labels = {k: v for k, v in first.labels.items() if all(one.labels.get(k) == v for one in alike)}
        taints = tuple(taint for taint in first.taints if all(taint in one.taints for one in alike))
    labels = {key: value for key, value in labels.items() if value != first.name}
    in_service = sample.replace(unschedulable=False, down=False)
    return in_service.replace(labels=labels, taints=taints, topology=first.topology, ip=None)
