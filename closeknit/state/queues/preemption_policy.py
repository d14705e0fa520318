"""What queues forbid of the preemptions that priorities and quotas allow. Forbidding cannot make a loop."""

from collections.abc import Sequence
from typing import NamedTuple

from closeknit.models.queue import PreemptionPolicy, Queue


class Contender(NamedTuple):
    """A preemptor or a victim."""

    line: Sequence[Queue]
    """Its queue, then those above it."""
    priority: int


def refusal(gang: Contender, victim: Contender, reclaims: bool) -> str | None:
    shared = {queue.name for queue in gang.line} & {queue.name for queue in victim.line}
    own, other = ([queue for queue in one.line if queue.name not in shared] for one in (gang, victim))
    if keeper := next((queue for queue in other if not queue.reclaimable), None):
        return f"its queue {keeper.name} is not reclaimable"
    if other and not reclaims and other[-1].priority > (own[-1].priority if own else 0):
        return f"its queue {other[-1].name} has a higher priority, and the other gang does not reclaim"
    policy = gang.line[0].preemption
    if policy and victim.line[0].name and not (shared and _allows(policy, gang, victim, reclaims)):
        return f"the preemption policy of {gang.line[0].name} spares it"
    return None


def _allows(policy: PreemptionPolicy, gang: Contender, victim: Contender, reclaims: bool) -> bool:
    if gang.line[0].name == victim.line[0].name:
        return policy.within_queue
    if reclaims:
        return policy.reclaim == "any" or (policy.reclaim != "never" and victim.priority < gang.priority)
    return policy.while_borrowing and (policy.max_priority is None or victim.priority <= policy.max_priority)
