"""A round in which some nodes are out of service."""

from collections.abc import Set

from closeknit.models import Gang, Round
from closeknit.models.limits import MAX_NAME

LOST = " (out of service)"
"""A lost pod stays listed, on its node's name with this ending. The round has no such node, so the pod is
missing and its gang is broken, while the nodes and their index stay as they are."""


def without(round: Round, failed: Set[str], drained: Set[str] = frozenset()) -> Round:
    """A drain is planned, so a movable gang need not wait for `repairTimeout` to restart elsewhere, whole."""
    out = failed | drained
    if not out:
        return round
    present = {node.name for node in round.nodes}

    def bereft(gang: Gang) -> Gang:
        nodes = {pod.node for pod in gang.placement}
        if out.isdisjoint(nodes):
            return gang
        pods = tuple(
            pod.replace(node=pod.node[: MAX_NAME - len(LOST)] + LOST) if pod.node in out else pod
            for pod in gang.placement
        )
        held = [pod.role for pod in gang.placement if pod.node in present]
        waited = 0 if all(held.count(role.name) >= role.minimum for role in gang.roles) else gang.waited
        if gang.movable and failed.isdisjoint(nodes):
            waited = max(waited, round.options.repair_timeout)
        return gang.replace(placement=pods, waited=waited)

    nodes = (node.replace(unschedulable=True) if node.name in out else node for node in round.nodes)
    return round.replace(
        nodes=tuple(nodes),
        gangs=tuple(map(bereft, round.gangs)),
        reservations=tuple(held for held in round.reservations if out.isdisjoint(held.nodes)),
    )
