"""What a plan gets running, and what it stops for that."""

from collections import defaultdict

from closeknit.models.steps import EVICTED, WITHIN_QUOTA, Measure, Stage, Step
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.objectives.fairness import fair_gpus, placed_needs


def credit_work(measure: Measure, model: RoundModel) -> None:
    for gang in model.concerned(measure):
        model.charge(gang, measure, -gang.spec.work * gang.started)


def credit_extras(model: RoundModel) -> None:
    for gang in model.concerned(Measure.EXTRAS):
        if not gang.replaces or gang.data.state == "overdue":
            weights = ((pod_set.pod_type.milli or 1) * size for pod_set, size in gang.sized)
            model.charge(gang, Measure.EXTRAS, gang.spec.base * gang.started - model.sum(weights))


def credit_fair_shares(model: RoundModel) -> None:
    if not model.problem.fairness:
        return
    for stage, cost in fair_gpus(model.solution):
        model.add_cost(Step(stage, Measure.FAIRNESS, 0), -cost)
    gangs: dict[int, dict[Stage, list[tuple[int, Amount]]]] = defaultdict(lambda: defaultdict(list))
    for queue, stages in placed_needs(model.solution).items():
        for stage, needs in stages.items():
            gangs[queue][stage] += [(need, 1) for need in needs]
    for gang in model.gangs:
        if gang.spec.need:
            gangs[gang.data.queue][gang.data.stage].append((gang.spec.need, gang.started))
    for queue, by_stage in gangs.items():
        room, earlier = model.problem.queues[queue].room, model.sum([])
        for stage in sorted(by_stage):
            counted = [(need, model.flag(), started) for need, started in by_stage[stage] if need <= room]
            fair = model.sum(need * flag for need, flag, _ in counted)
            for _, flag, started in counted:
                model.cp.add(flag <= started)
            if counted:
                model.cp.add(fair <= room)
                model.cp.add(fair + earlier <= room).only_enforce_if(model.positive(fair))
                model.add_cost(Step(stage, Measure.FAIRNESS, 0), -fair)
            earlier += model.sum(need * started for need, started in by_stage[stage])


def charge_preemptions(model: RoundModel) -> None:
    for victim in model.victims:
        gang, stages = victim.data, defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            stages[model.problem.gangs[cause].stage].append(flag)
        for stage, flags in stages.items():
            cost: Amount = (gang.milli or 1000) * model.sum(flags)
            if gang.spares:
                amount = victim.lost + 1000 - 1000 * model.positive(victim.lost)
                cost = model.when(model.sum(flags), amount, gang.milli + 1000)
            model.add_cost(Step(stage, Measure.PREEMPTED, gang.stage.urgency), cost)
            if gang.unsaved_minutes:
                model.add_cost(Step(EVICTED, Measure.LOST_WORK, 0), gang.unsaved_minutes * cost)
            if stage.group == WITHIN_QUOTA and gang.quota.is_owner:
                model.add_cost(Step(stage, Measure.PREEMPTED_OWNERS, 0), cost)


def charge_moves(model: RoundModel) -> None:
    for gang in model.gangs:
        if gang.replaces:
            model.charge(gang, Measure.MOVED, (gang.data.milli or 1000) * gang.started)
