"""A plan lists every pod, so a round whose pods take next to no room can have an answer of any size."""

from closeknit.models import Round
from closeknit.models.errors import GangError, quoted
from closeknit.models.limits import MAX_PODS_PER_NODE, MAX_TINY_PODS
from closeknit.state.standing import Standing


def refuse_oversized(round: Round, standing: Standing) -> None:
    """A pod is tiny if some node would hold more such pods than any kubelet does."""
    if sum([role.replicas - 1 for gang in round.gangs for role in gang.roles]) <= MAX_TINY_PODS:
        return
    tiny = 0
    for number, gang in enumerate(round.gangs):
        for position, role in enumerate(gang.roles):
            if role.milli_gpus >= 1000 or role.replicas <= len(gang.placement):
                continue
            most = max((slots for _, slots in standing.slots.of(role)), default=0)
            if most > MAX_PODS_PER_NODE and not standing.slots.plainly_cannot_fit(gang):
                tiny += role.replicas - 1  # the first costs no more than reading its role did
            if tiny > MAX_TINY_PODS:
                cause = (
                    f"gang {quoted(gang.name)} takes the round past its limit of {MAX_TINY_PODS:,} pods"
                    " that ask for next to nothing. State their resources."
                )
                error = GangError(cause, ("gangs", number, "roles", position, "replicas"), code="pastLimit")
                error.gang = gang.name
                raise error
