"""The half of the preemption rule that makes evictions end: protected GPUs yield only to a greater claim."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from closeknit.solver.problem.data import GangData, ProblemData, ProtectedGpusData
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.losses import protections_against
from closeknit.state.queues.subset_sum import largest_sum


@lru_cache(4096)
def survives(protection: ProtectedGpusData, lost: tuple[int, ...]) -> bool:
    left = Counter(dict(protection.sizes)) - Counter(lost)
    return largest_sum(left, protection.gpus) == protection.gpus


def fallen(state: Bookkeeping, victims: Iterable[int]) -> ProtectedGpusData | None:
    """The first protection of these gangs that no longer holds."""
    problem = state.problem
    for number in {number for gang in victims for number in problem.gangs[gang].quota.protections}:
        lost = state.protected_losses.get(number)
        if lost and not survives(problem.protections[number], tuple(sorted(lost.values()))):
            return problem.protections[number]
    return None


def owed_models(problem: ProblemData, gang: GangData, victim: GangData) -> frozenset[str] | None:
    """If it preempts by a quota by model: those of which all its GPUs must then be of one."""
    quota = gang.quota
    if quota.claim_models is None and quota.claims is None:
        return None
    if gang.stage.urgency >= victim.stage.urgency:
        return frozenset.intersection(*(one for one in (quota.claim_models, quota.claims) if one is not None))
    protections = victim.quota.protections
    is_used = len(protections_against(problem, gang, protections)) < len(protections)
    return quota.claim_models if is_used else None


def runs_on_one_of(state: Bookkeeping, gang: int, owed: frozenset[str]) -> bool:
    problem, pods = state.problem, state.decisions[gang].pods
    models = {problem.models[at] for _, node, devices in pods for at in problem.models_of(node, devices)}
    models |= problem.gangs[gang].quota.held_models
    return len(models) == 1 and models <= owed
