"""Nodes are set aside for the gangs that restart or lose one, and those gangs are excused from some rules.

The nodes of an entry in `restarts` take no other gang, except by `yieldsAbove`. The solver puts each rank
back on its old node, and finds places for the others as it mends a gang. Failing that, it places anew each
slice that has lost a node, and then the whole gang. A gang with a rank back on its node is excused from
`patience` and `reservations`.

A **spare** takes only a gang that recovers, if the spare is the cluster's or its own, or one that
**borrows**: that is `preemptible` and asks for no spares. While evictions are off, nobody borrows. A gang
that recovers may preempt a borrower on such a spare, and use its room, whatever the priorities, quotas and
`minRuntime`. Only a preemptible gang must not have the lower priority.
"""

from collections.abc import Iterator

from closeknit.check.context import Evicted, Faults, Placed, PlanContext
from closeknit.state.cluster.tree import Site

_WHOSE_TURN = ("patience", "reservations")


def restarts(context: PlanContext) -> Faults:
    """A held node takes no GPU pod of another gang."""
    aside = context.standing.aside
    for placed in context.gangs if aside.held else ():
        for node in (site.node.name for site in _gpu_sites(placed)):
            if holder := aside.holder_against(placed.gang.name, node):
                yield placed.gang.name, f"it gets a pod on {node}, which is held for {holder.gang} to restart"


def spares(context: PlanContext) -> Faults:
    """A spare takes only gangs that borrow it or need it, and a gang starts only where it has its spares."""
    aside = context.standing.aside
    for placed in context.gangs:
        for site in _gpu_sites(placed) if aside.spares else ():
            if aside.is_spare_against(placed.gang.name, site.node.name):
                yield placed.gang.name, f"it gets a pod on {site.node.name}, which is a spare"
        if placed.gang.spares:
            yield from _without_its_spares(context, placed)


def is_excused(context: PlanContext, rule: str, gang: str) -> bool:
    """A gang that comes back to its nodes has had its turn."""
    if rule not in _WHOSE_TURN or gang not in context.placed:
        return False
    return context.standing.aside.comes_back(gang, context.placed[gang].new.pods)


def takes_back_a_spare(context: PlanContext, evicted: Evicted) -> bool:
    """Such a preemption needs no higher priority, and does not wait for `minRuntime`."""
    helped = context.placed.get(evicted.entry.for_)
    if not helped or helped.kind not in ("started", "mended"):
        return False
    uses_its_room = not set(evicted.gone.sites).isdisjoint(helped.new.sites)
    return uses_its_room and context.standing.aside.may_take_back(helped.gang.name, evicted.gang.name)


def _without_its_spares(context: PlanContext, placed: Placed) -> Faults:
    aside, name, own = context.standing.aside, placed.gang.name, list(_gpu_sites(placed))
    if not own or not (choice := aside.choice(name)):
        return
    if node := next((site.node.name for site in own if site.node.name in choice.barred), None):
        yield name, f"its pod on {node} leaves it without its spares"
    domains = context.cluster.domains(own, choice.level) if choice.level else None
    for other in context.gangs:
        if other is placed or aside.borrows(other.gang.name) or aside.recovers(other.gang.name):
            continue
        for site in (site for site in _gpu_sites(other) if site.node.name in choice.nodes):
            if not choice.level or context.cluster.domains([site], choice.level) <= (domains or set()):
                yield other.gang.name, f"it gets a pod on {site.node.name}, which is to be a spare of {name}"


def _gpu_sites(placed: Placed) -> Iterator[Site]:
    return iter(dict.fromkeys(site for new in placed.new.roles if new.role.gpus for site in new.sites))
