"""Start the most GPUs in gangs that wholly fit their queue's fair share."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.subset_sum import largest_sum

if TYPE_CHECKING:
    from collections.abc import Iterator

    from closeknit.models.steps import Stage
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.index import Index, Member
    from closeknit.solver.ledger import Ledger


def _need(member: Member) -> int:
    return member.shape.need if member.shape else 0


def placed_needs(ledger: Ledger) -> dict[int, dict[Stage, list[int]]]:
    """By queue and stage."""
    needs: dict[int, dict[Stage, list[int]]] = defaultdict(lambda: defaultdict(list))
    for gang, change in ledger.draft.items():
        member = ledger.index.gangs[gang]
        if change.pods and _need(member):
            needs[member.queue][member.stage].append(_need(member))
    return needs


def rooms(ledger: Ledger, stage: Stage) -> list[int]:
    """What is left of each queue's fair share after the gangs placed up to a stage."""
    needs = placed_needs(ledger)
    return [
        queue.room - sum(sum(placed) for earlier, placed in needs[number].items() if earlier <= stage)
        for number, queue in enumerate(ledger.index.queues)
    ]


def _total(ledger: Ledger) -> Iterator[tuple[Stage, int]]:
    for queue, stages in placed_needs(ledger).items():
        room = ledger.index.queues[queue].room
        for stage in sorted(stages):
            yield stage, -largest_sum(Counter(stages[stage]), room)
            room -= sum(stages[stage])


def _post(model: RoundModel) -> None:
    if not model.index.fairness:
        return
    for stage, cost in _total(model.ledger):
        model.add_cost(OBJECTIVES[0].step(stage), -cost)
    gangs: dict[int, dict[Stage, list[tuple[int, Amount]]]] = defaultdict(lambda: defaultdict(list))
    for queue, stages in placed_needs(model.ledger).items():
        for stage, needs in stages.items():
            gangs[queue][stage] += [(need, 1) for need in needs]
    for gang in model.gangs:
        if gang.shape.need:
            gangs[gang.member.queue][gang.member.stage].append((gang.shape.need, gang.started))
    for queue, by_stage in gangs.items():
        room, earlier = model.index.queues[queue].room, model.sum([])
        for stage in sorted(by_stage):
            counted = [(need, model.flag(), started) for need, started in by_stage[stage] if need <= room]
            fair = model.sum(need * flag for need, flag, _ in counted)
            for _, flag, started in counted:
                model.cp.add(flag <= started)
            if counted:
                model.cp.add(fair <= room)
                model.cp.add(fair + earlier <= room).only_enforce_if(model.positive(fair))
                model.add_cost(OBJECTIVES[0].step(stage), -fair)
            earlier += model.sum(need * started for need, started in by_stage[stage])


def _least(index: Index, member: Member) -> int:
    return -_need(member) if _need(member) <= index.queues[member.queue].room else 0


OBJECTIVES = (
    Objective(
        Measure.FAIRNESS,
        lambda index, member: index.fairness and _need(member),
        _post,
        total=_total,
        least=_least,
    ),
)
