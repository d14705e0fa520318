"""The most room that evictions could make."""

from closeknit.models.steps import Stage
from closeknit.solver.ledger import Ledger
from closeknit.solver.rules.preemption import claimants, may_preempt


def without_evictable(empty: Ledger, up_to: Stage | None = None, moves: bool = True) -> Ledger:
    """The cluster without every pod that might be stopped for the stages up to one, or for any."""
    index = empty.index
    causes = claimants(one for one in index.gangs if up_to is None or one.stage <= up_to)
    victims = [
        gang
        for gang, member in enumerate(index.gangs)
        if (member.whole and (moves or member.state == "overdue"))
        or (member.preemptible and any(may_preempt(index, cause, member) for cause in causes))
    ]
    ledger = Ledger(index) if victims else empty
    for gang in victims:
        ledger.stop(gang, tuple(range(len(index.gangs[gang].held))), gang)
    return ledger
