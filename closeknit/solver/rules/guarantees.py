"""The part of the preemption rule that makes evictions end: a guarantee falls only for a greater one."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from closeknit.check.subset_sum import largest_sum
from closeknit.solver.index import Guarantee, Index, Member
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.state.losses import guarding


@lru_cache(4096)
def survives(guarantee: Guarantee, lost: tuple[int, ...]) -> bool:
    left = Counter(dict(guarantee.sizes)) - Counter(lost)
    return largest_sum(left, guarantee.gpus) == guarantee.gpus


def fallen(state: State, victims: Iterable[int]) -> Guarantee | None:
    """Among the guarantees of these gangs."""
    index = state.index
    for number in {number for gang in victims for number in index.gangs[gang].title.guarantees}:
        lost = state.dents.get(number)
        if lost and not survives(index.guarantees[number], tuple(sorted(lost.values()))):
            return index.guarantees[number]
    return None


def owed_models(index: Index, gang: Member, victim: Member) -> frozenset[str] | None:
    """If it preempts by a quota by model: those of which all its GPUs must then be of one."""
    title = gang.title
    if title.claim_models is None and title.claims is None:
        return None
    if gang.stage.urgency >= victim.stage.urgency:
        return frozenset.intersection(*(one for one in (title.claim_models, title.claims) if one is not None))
    is_used = len(guarding(index, gang, victim.title.guarantees)) < len(victim.title.guarantees)
    return title.claim_models if is_used else None


def runs_on_one_of(state: State, gang: int, owed: frozenset[str]) -> bool:
    index, pods = state.index, state.draft[gang].pods
    models = {index.models[at] for _, node, devices in pods for at in index.models_of(node, devices)}
    models |= index.gangs[gang].title.holds
    return len(models) == 1 and models <= owed
