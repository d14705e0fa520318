"""Start the most GPUs in gangs that wholly fit their queue's fair share."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from closeknit.models.steps import Measure, Stage
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.state.queues.subset_sum import largest_sum


def _need(gang: GangData) -> int:
    return gang.spec.need if gang.spec else 0


def placed_needs(state: Bookkeeping) -> dict[int, dict[Stage, list[int]]]:
    """By queue and stage."""
    needs: dict[int, dict[Stage, list[int]]] = defaultdict(lambda: defaultdict(list))
    for gang, change in state.decisions.items():
        data = state.problem.gangs[gang]
        if change.pods and _need(data):
            needs[data.queue][data.stage].append(_need(data))
    return needs


def rooms(state: Bookkeeping, stage: Stage) -> list[int]:
    """What is left of each queue's fair share after the gangs placed up to a stage."""
    needs = placed_needs(state)
    return [
        queue.room - sum(sum(placed) for earlier, placed in needs[number].items() if earlier <= stage)
        for number, queue in enumerate(state.problem.queues)
    ]


def fair_gpus(state: Bookkeeping) -> Iterator[tuple[Stage, int]]:
    for queue, stages in placed_needs(state).items():
        room = state.problem.queues[queue].room
        for stage in sorted(stages):
            yield stage, -largest_sum(Counter(stages[stage]), room)
            room -= sum(stages[stage])


def _least(problem: ProblemData, gang: GangData) -> int:
    return -_need(gang) if _need(gang) <= problem.queues[gang.queue].room else 0


def _concerns(problem: ProblemData, gang: GangData) -> bool:
    return problem.fairness and _need(gang) > 0


OBJECTIVES = [Objective(Measure.FAIRNESS, _concerns, total=fair_gpus, least=_least)]
