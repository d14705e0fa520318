"""Start the most GPUs in gangs that wholly fit their queue's fair share."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from closeknit.check.subset_sum import largest_sum
from closeknit.models.steps import Measure, Stage
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.state.bookkeeping import State


def _need(member: Member) -> int:
    return member.shape.need if member.shape else 0


def placed_needs(state: State) -> dict[int, dict[Stage, list[int]]]:
    """By queue and stage."""
    needs: dict[int, dict[Stage, list[int]]] = defaultdict(lambda: defaultdict(list))
    for gang, change in state.draft.items():
        member = state.index.gangs[gang]
        if change.pods and _need(member):
            needs[member.queue][member.stage].append(_need(member))
    return needs


def rooms(state: State, stage: Stage) -> list[int]:
    """What is left of each queue's fair share after the gangs placed up to a stage."""
    needs = placed_needs(state)
    return [
        queue.room - sum(sum(placed) for earlier, placed in needs[number].items() if earlier <= stage)
        for number, queue in enumerate(state.index.queues)
    ]


def fair_gpus(state: State) -> Iterator[tuple[Stage, int]]:
    for queue, stages in placed_needs(state).items():
        room = state.index.queues[queue].room
        for stage in sorted(stages):
            yield stage, -largest_sum(Counter(stages[stage]), room)
            room -= sum(stages[stage])


def _least(index: Index, member: Member) -> int:
    return -_need(member) if _need(member) <= index.queues[member.queue].room else 0


OBJECTIVES = (
    Objective(
        Measure.FAIRNESS,
        lambda index, member: index.fairness and _need(member),
        total=fair_gpus,
        least=_least,
    ),
)
