"""Whether more nodes would let a waiting gang start, which is when an autoscaler should add them."""

from closeknit.adapters.kubernetes import GangOrigin
from closeknit.models import Gang
from closeknit.solver.api import Solver
from closeknit.state.gangs.minimum import lacking
from closeknit.state.queues.limits import asks

_HAS_ROOM = ("quota", "patience", "reservation", "restart")
"""The reasons of a gang that waits for its turn, or for a better place."""


def lacks_nodes(gang: Gang, origin: GangOrigin, reason: str, solver: Solver) -> bool:
    if gang.hold:
        return origin.obstacle == "nodes"
    return reason not in _HAS_ROOM and not is_over_quota(gang, solver)


def is_over_quota(gang: Gang, solver: Solver) -> bool:
    """With the rest of its minimum, or else one more pod. A plan names a lack of room before a quota."""
    if not solver.round.queues:
        return False
    standing = solver.verifier().standing
    short, caps = lacking(gang, gang.placement), standing.caps
    for at in caps.above(gang.queue):
        cap = caps.all[at]
        binds = cap.sort == "limit" or (cap.sort == "quota" and not gang.preemptible)
        if binds and cap.queue and cap.model is None and not cap.flavor:
            each = {role.name: asks(role, cap.resource) for role in gang.roles}
            need = sum(each[role] * count for role, count in short.items()) if short else min(each.values())
            if need and standing.used[at] + need > cap.amount:
                return True
    return False
