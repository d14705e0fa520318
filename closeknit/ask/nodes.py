"""The fewest nodes to add, and where, so that a gang starts."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator

from ortools.sat.python.cp_model import IntVar

from closeknit.ask.answers import FewestNodes
from closeknit.ask.benders import BendersSearch, SubproblemResult
from closeknit.ask.frozen_round import Asked, FrozenRound, Progress
from closeknit.ask.gang_model import AlikeNodes, GangModel, minds_others
from closeknit.models import NODE, Gang, InputError, Node, Pod, Round
from closeknit.models.arguments import checked
from closeknit.models.words import counted, some
from closeknit.planning.session.relaxation import Values
from closeknit.planning.whatif.additions import Extension
from closeknit.planning.whatif.document import Addition, Scenario
from closeknit.planning.whatif.edits import edited
from closeknit.planning.whatif.makes import largest, workers
from closeknit.state.gangs.minimum import lacking
from closeknit.state.topology_index import TopologyIndex

_Way = tuple[Scenario | None, tuple[Pod, ...]]


@checked
def fewest_nodes(
    round: Round,
    gang: Asked,
    *,
    machine: str | None = None,
    like: str | None = None,
    rack_size: int | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> FewestNodes:
    """They join racks, or form new ones, of at most `rack_size` nodes: by default as the largest has.

    They are of one `machine`, or `like` one node: by default the kind that takes most of the gang's pods.
    """
    if rack_size is not None and rack_size < 1:
        raise InputError("must be at least 1", ("rack_size",))
    if rack_size is not None and not round.levels:
        raise InputError("needs racks, and the round has no levels", ("rack_size",))
    frozen = FrozenRound(round, effort, progress)
    asked = frozen.take_up(gang)
    like = _best_kind(frozen, asked) if machine is None and like is None else like
    sizes = _largest_domains(frozen.tree, asked) if rack_size is None else {round.levels[-1]: rack_size}
    sample = Addition.parse({"nodes": 1, "machine": machine, "like": like})
    search = _NodesSearch(frozen, asked, sample, sizes)
    search.run()
    scenario, pods = search.best[1] if search.best else (None, ())
    count, bound = search.best and search.best[0], None if math.isinf(search.bound) else int(search.bound)
    kind = f"of {machine}" if machine else f"like {like}"
    kind += f", in racks of up to {min(sizes.values()):,}," if sizes else ""
    return FewestNodes(
        summary=_summary(asked.name, kind, scenario, count, bound),
        proven=search.proven,
        interrupted=search.interrupted,
        nodes=count,
        bound=bound,
        scenario=scenario,
        placement=pods,
    )


def _largest_domains(tree: TopologyIndex, gang: Gang) -> dict[str, int]:
    """In nodes, at the narrowest level and at each side level that the gang requires, such as NVLink's."""
    rules = [gang.topology, *(rule for role in gang.roles for rule in (role.topology, *role.slices))]
    levels = [*tree.levels[-1:], *(rule.required for rule in rules if rule.required in tree.side_levels)]
    named = {level: [one for one in tree.domains(level) if one.is_named] for level in filter(None, levels)}
    sizes = {level: largest(tree, domains) for level, domains in named.items()}
    return {level: size for level, size in sizes.items() if size}


def _best_kind(frozen: FrozenRound, gang: Gang) -> str:
    sites, short = frozen.tree.sites, lacking(gang, gang.placement)
    slots = list(zip(gang.roles, frozen.slots(frozen.empty, gang), strict=True))
    common = Counter(site.layout for site in sites.values())

    def merit(node: str) -> tuple[int, ...]:
        gpus = [role.milli_gpus * own[node] for role, own in slots if role.name in short and node in own]
        layout = sites[node].layout
        return sum(map(bool, gpus)), sum(gpus), len(gpus), bool(layout.count), common[layout]

    if not (nodes := [name for name, site in sites.items() if site.has_machine]):
        raise InputError("is required, as no node has one", ("machine",), code="missingField")
    return max(nodes, key=merit)


class _NodesSearch(BendersSearch[_Way]):
    def __init__(self, frozen: FrozenRound, gang: Gang, kind: Addition, sizes: dict[str, int]) -> None:
        """`sizes` has the most nodes that a domain may have, by level."""
        super().__init__(frozen)
        self._gang, self._kind, self._sizes = gang, kind, sizes
        self._pods = sum(lacking(gang, gang.placement).values())
        self._extension = Extension(frozen.empty, frozen.tree)
        self._extension.nodes(kind)  # a fault in it is one whether or not any node is needed
        self._places: list[tuple[Addition, IntVar]] = []

    def run(self) -> None:
        frozen, gang, model = self.frozen, self._gang, self.model
        as_it_is = frozen.assign(frozen.round([gang]), [gang.name])
        if not as_it_is.left_out:
            self.offer((0, (None, as_it_is.pods[gang.name])))
            return
        self.bound = int(as_it_is.proven)
        if frozen.session.free_room(frozen.round([gang])).exceeds_a_limit(gang.name):
            self.bound = math.inf
            return
        self._post_gang()
        total = model.sum(count for _, count in self._places)
        model.cp.add(total >= int(as_it_is.proven))
        places = model.sum((2 if place.racks else 1) * model.any(n, self._pods) for place, n in self._places)
        self.minimise(total, places, 2 * len(self._places))

    def _candidates(self) -> Iterator[tuple[Addition, int]]:
        """Each place for one node, and how many it may take. No way needs more than one for each pod."""
        tree, gang, pods = self.frozen.tree, self._gang, self._pods
        size = min(self._sizes.values(), default=None)
        if not tree.levels:
            yield self._kind, pods
            return
        for rack in tree.domains(tree.narrowest):
            room = min(pods, self._sizes.get(tree.narrowest, 0) - len(workers(tree, rack)))
            if rack.is_named and room > 0:
                yield self._kind.replace(in_=tree.spelling(rack)), room
        # Any two new racks that are at most half full could be one, unless a rule keeps their pods apart.
        apart = gang.spread or any(rule.required and rule.level != NODE for rule in gang.anti_affinity)
        apart = apart or any(one.exclusive for role in gang.roles for one in role.slices)
        racks = pods if apart else 1 if size is None else min(pods, 2 * pods // size + 1)
        above = [one for one in tree.domains(tree.levels[-2]) if one.is_named] if tree.levels[1:] else []
        hosts: list[str | None] = [tree.spelling(one) for one in above]
        for host in hosts or [None]:
            yield from [(self._kind.replace(in_=host, racks=1), min(pods, size or pods))] * racks

    def _post_gang(self) -> None:
        frozen, gang, model = self.frozen, self._gang, self.model
        candidates = list(self._candidates())
        samples: list[Node] = [self._extension.nodes(place)[0] for place, _ in candidates]
        grown = frozen.empty.replace(nodes=(*frozen.empty.nodes, *samples))
        slots, tree = frozen.slots(frozen.round([gang], grown), gang), TopologyIndex(grown)
        groups: dict[AlikeNodes, int] = {}
        """Each with its free GPUs on one node."""
        for name, free in frozen.free(gang).items():
            if any(name in own for own in slots):
                groups[AlikeNodes(name, [own.get(name, 0) for own in slots])] = free
        last: dict[Hashable, IntVar] = {}
        for (place, most), node in zip(candidates, samples, strict=True):
            count = model.count(most)
            if place in last:  # alike new racks fill in order
                model.cp.add(count <= last[place])
            last[place] = count
            self._places.append((place, count))
            group = AlikeNodes(node.name, [own.get(node.name, 0) for own in slots], count)
            groups[group] = 1000 * tree.gpus[node.name]
        self._limit_domains(tree, samples)
        demand = GangModel(model, gang, list(groups), tree, frozen.today.boundary)
        for group, free in groups.items():
            nodes = 1 if group.nodes is None else group.nodes
            model.cp.add(model.sum([demand.milli(group)]) <= free * nodes)
            for pods, each in zip(demand.pods, group.slots, strict=True):
                if group in pods and group.nodes is not None:
                    model.cp.add(pods[group] <= min(each, self._pods) * group.nodes)

    def _limit_domains(self, grown: TopologyIndex, samples: list[Node]) -> None:
        """Several racks can share a domain of a side level."""
        counts = {node.name: count for node, (_, count) in zip(samples, self._places, strict=True)}
        for level, size in self._sizes.items():
            for domain in grown.domains(level):
                added = [counts[name] for name in domain.nodes if name in counts]
                if added and domain.is_named:
                    self.model.cp.add(sum(added) <= max(0, size - len(domain.nodes) + len(added)))

    def attempt(self, value: Values) -> SubproblemResult[_Way]:
        frozen, gang, model = self.frozen, self._gang, self.model
        counts = [(place, count, value(count)) for place, count in self._places]
        additions = tuple(place.replace(nodes=n) for place, _, n in counts if n)
        scenario = Scenario(add=additions)
        grown = edited(frozen.empty, frozen.tree, scenario).round
        assignment = frozen.assign(frozen.round([gang], grown), [gang.name])
        if not assignment.left_out:
            return SubproblemResult((sum(n for _, _, n in counts), (scenario, assignment.pods[gang.name])))
        more = []  # fewer nodes in the same places would do no better
        for _, count, n in counts:
            more.append(model.flag() if n else count)
            if n:
                model.cp.add(count >= (n + 1) * more[-1])
        return SubproblemResult(None, model.sum(more), assignment.proven and not minds_others(gang))


def _summary(name: str, kind: str, scenario: Scenario | None, count: int | None, bound: int | None) -> str:
    if count is None and bound is None:
        larger = ", and --rack-size allows larger racks" if kind.endswith(",") else ""
        return f"No number of nodes {kind} starts {name}. `closeknit explain` says what keeps it out{larger}."
    if count is None:
        return f"No nodes {kind} were found that start {name}. It would take {bound:,} or more."
    if not count or scenario is None:
        return f"{name} has a place with no added node."
    racks = Counter(one.in_ for one in scenario.add if one.racks)
    hosts: Counter[tuple[str | None, bool]] = Counter()
    for one in scenario.add:
        hosts[one.in_, bool(one.racks)] += one.nodes or 0
    where = [
        " in ".join(filter(None, [f"{nodes:,}", counted(racks[host], "new rack") * new, host]))
        for (host, new), nodes in hosts.items()
    ]
    gap = "No fewer do." if count == bound else f"No fewer than {bound:,} do."
    places = f": {some(where, 6)}" if any(one.in_ or one.racks for one in scenario.add) else ""
    return f"Adding {counted(count, 'node')} {kind} starts {name}{places}. {gap}"
