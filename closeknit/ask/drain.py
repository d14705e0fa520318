"""The nodes whose draining disturbs the fewest GPUs."""

import math
from collections import Counter, defaultdict

from closeknit.ask.answers import CheapestDrain
from closeknit.ask.frozen_round import FrozenRound, Progress
from closeknit.models import InputError, Round
from closeknit.models.arguments import checked
from closeknit.models.errors import under
from closeknit.models.units import from_thousandths
from closeknit.models.words import counted, number
from closeknit.planning.session.relaxation import Relaxation
from closeknit.planning.whatif import Scenario, whatif

_Groups = dict[tuple[str, ...], list[str]]
"""Nodes, by the gangs that have pods on them."""


@checked
def cheapest_drain(
    round: Round,
    count: int,
    *,
    among: str | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> CheapestDrain:
    """Of the GPU nodes in service, or those of them `among` some nodes and domains.

    A gang that loses a pod counts with all its GPUs, as it restarts or waits for that pod.
    """
    frozen = FrozenRound(round, effort, progress)
    groups = _groups(frozen, among)
    if not 1 <= count <= (known := sum(map(len, groups.values()))):
        raise InputError(f"must be from 1 to the {known:,} GPU nodes in service there", ("count",))
    weights = {name: frozen.weight(name) for gangs in groups for name in gangs}
    gangs, bound = _cheapest(frozen, groups, weights, count)
    nodes = [node for own, alike in groups.items() if gangs.issuperset(own) for node in alike][:count]
    chosen = set(nodes)
    gangs = {name for own, alike in groups.items() if not chosen.isdisjoint(alike) for name in own}
    milli = sum(map(weights.__getitem__, gangs))
    results = whatif(round, [Scenario(drain=tuple(nodes))], effort, progress).scenarios[1:] if gangs else ()
    gpus, floor = from_thousandths(milli), from_thousandths(bound)
    gap = f"No others disturb fewer {'GPUs' if milli == bound else f'than {number(floor)}'}."
    what = f"{counted(len(gangs), 'gang')} of {counted(gpus, 'GPU')}. {gap}" if gangs else "no gang."
    return CheapestDrain(
        summary=f"Draining {'this node' if count == 1 else f'these {count:,} nodes'} disturbs {what}",
        proven=milli == bound,
        interrupted=bool(gangs) and not results,
        nodes=tuple(nodes),
        gpus=gpus,
        bound=floor,
        displaced=tuple(one for result in results for one in result.displaced if one.gang in gangs),
    )


def _groups(frozen: FrozenRound, among: str | None) -> _Groups:
    """The idle come first, and among them those of racks with few, which keeps the large holes."""
    tree, tenants = frozen.tree, defaultdict[str, dict[str, None]](dict)
    serving = tree.serving(frozen.today)
    with under("among"):
        nodes = list(serving) if among is None else [node for node in tree.nodes(among) if node in serving]
    for name, gang in frozen.running.items():
        for pod in gang.placement:
            tenants[pod.node][name] = None
    rack = {node: tree.domain_of(node, tree.narrowest) for node in serving}
    idle = Counter(rack[node] for node in serving if not tenants[node])
    groups = defaultdict(list)
    for node in sorted(nodes, key=lambda node: (bool(tenants[node]), idle[rack[node]], rack[node])):
        groups[tuple(tenants[node])].append(node)
    return groups


def _cheapest(
    frozen: FrozenRound, groups: _Groups, weights: dict[str, int], count: int
) -> tuple[set[str], int]:
    """The gangs to disturb, and a bound on their GPUs."""
    gangs, found = set[str](), 0
    price = {own: sum(map(weights.__getitem__, own)) / min(count, len(groups[own])) for own in groups}
    for own in sorted(groups, key=price.__getitem__):
        if found < count:
            gangs, found = gangs | set(own), found + len(groups[own])
    if not gangs:
        return gangs, 0
    model, unit = Relaxation(frozen.session.effort, frozen.today.options.seed), math.gcd(*weights.values())
    disturbed, drained = {name: model.flag() for name in weights}, {own: model.flag() for own in groups}
    for own, flag in drained.items():
        model.cp.add_bool_and([disturbed[name] for name in own]).only_enforce_if(flag)
    model.cp.add(model.sum(min(count, len(groups[own])) * flag for own, flag in drained.items()) >= count)
    cost = model.sum(weights[name] // unit * flag for name, flag in disturbed.items())
    model.cp.add(cost <= sum(weights[name] for name in gangs) // unit)
    model.cp.minimize(cost)
    for name, flag in disturbed.items():
        model.cp.add_hint(flag, name in gangs)
    for own, flag in drained.items():
        model.cp.add_hint(flag, gangs.issuperset(own))
    value, bound, _ = model.solve()
    if not value:
        return gangs, 0
    return {name for name, flag in disturbed.items() if value(flag)}, unit * int(bound)
