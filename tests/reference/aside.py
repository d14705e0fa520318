"""The nodes that are held for a restart or kept as spares, in rounds where no gang goes first."""

from tests.reference.facts import remembered
from tests.reference.packing import slots


def restarts(facts):
    return [one for one in facts.round.restarts if one.gang not in facts.gangs or not facts.running(one.gang)]


def _borrows(facts, name):
    allowance, gang = facts.round.eviction_allowance, facts.gangs[name]
    return gang.preemptible and not gang.spares and not (allowance and allowance.per_hour == 0)


def _recovers(facts, name):
    return facts.broken(name) or any(one.gang == name for one in restarts(facts))


def _in_use(facts, node, lent):
    return facts.gpus(s for s in facts.all_held if s.node == node and _borrows(facts, s.gang) == lent)


def _domain(facts, level, node):
    return level and facts.domain(level, node)


@remembered
def _ranking(facts):
    """The nodes that can be spares, the first choice first."""
    out = {node for one in restarts(facts) for node in one.nodes}
    out |= {node for window in facts.round.maintenance if not window.starts_in for node in window.nodes}
    nodes = [node for node in facts.nodes if facts.machines[node].gpus and node not in out | facts.closed]
    reserved = {node for one in facts.round.reservations if one.lasts for node in one.nodes}
    narrowest = (None, *facts.round.levels)[-1]
    idle = [
        _domain(facts, narrowest, n) for n in nodes if not _in_use(facts, n, True) + _in_use(facts, n, False)
    ]

    def cost(node):
        near = idle.count(_domain(facts, narrowest, node))
        return _in_use(facts, node, False), node in reserved, not _in_use(facts, node, True), near

    return sorted(nodes, key=lambda node: (cost(node), -nodes.index(node)))


def _of_the_cluster(facts):
    chosen = set()
    for asked in facts.round.spares:
        level = asked.level or facts.round.boundary
        nodes = [n for n in _ranking(facts) if asked.node_selector.items() <= facts.nodes[n].labels.items()]
        for node in (node for node in nodes if not level or level in facts.nodes[node].topology):
            chosen.update(
                [n for n in nodes if _domain(facts, level, n) == _domain(facts, level, node)][: asked.count]
            )
    return chosen


def _own_nodes(facts, name):
    held = {node for one in restarts(facts) if one.gang == name for node in one.nodes}
    return held | {pod.node for pod in facts.gangs[name].placement if facts.roles[name, pod.role].gpus}


def _beside(facts, name, node):
    """The gang's spares in the domain of a node."""
    gang = facts.gangs[name]
    level = gang.spares.level or {"node": None}.get(gang.topology.required, gang.topology.required)
    level, role = (
        level or facts.round.boundary,
        max(gang.roles, key=lambda one: (one.milli_gpus, one.replicas)),
    )
    near = (n for n in _ranking(facts) if _domain(facts, level, n) == _domain(facts, level, node))
    return [n for n in near if n not in _own_nodes(facts, name) and slots(facts, name, role.name, n)][
        : gang.spares.count
    ]


@remembered
def _standing(facts):
    """Each (node, the gang that it is a spare for)."""
    asking = (name for name, gang in facts.gangs.items() if gang.spares and gang in facts.round.gangs)
    own = ((name, node) for name in asking for node in _own_nodes(facts, name) if node in facts.nodes)
    return {(node, None) for node in _of_the_cluster(facts)} | {
        (spare, name) for name, node in own for spare in _beside(facts, name, node)
    }


def _gpu_nodes(facts, change):
    return {seat.node for seat in change.new if facts.role(seat).gpus}


def held_nodes(facts, change):
    priority = facts.gangs[change.gang].priority
    for node in _gpu_nodes(facts, change):
        holders = [one for one in restarts(facts) if node in one.nodes]
        is_outranked = all(one.yields_above is not None and priority > one.yields_above for one in holders)
        if not is_outranked and all(one.gang != change.gang for one in holders):
            return False
    return True


def spares(facts, change):
    name, asked = change.gang, facts.gangs[change.gang].spares
    for node in _gpu_nodes(facts, change) if facts.round.sets_nodes_aside() else ():
        owners = {owner for spare, owner in _standing(facts) if spare == node}
        if owners and not _borrows(facts, name) and not (_recovers(facts, name) and owners & {name, None}):
            return False
        if asked and not _recovers(facts, name):
            own = _beside(facts, name, node)
            if node in own or sum(not _in_use(facts, spare, False) for spare in own) < asked.count:
                return False
    return True


def new_spares(facts, changes):
    for change in changes:
        if facts.gangs[change.gang].spares and not _recovers(facts, change.gang):
            own = {spare for node in _gpu_nodes(facts, change) for spare in _beside(facts, change.gang, node)}
            others = (one for one in changes if not (_borrows(facts, one.gang) or _recovers(facts, one.gang)))
            if any(own & _gpu_nodes(facts, other) for other in others):
                return False
    return True
