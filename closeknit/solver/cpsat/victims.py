"""The variables of a gang whose held pods may be stopped."""

from collections import defaultdict
from collections.abc import Iterable

from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.terms import Terms
from closeknit.solver.cpsat.variables import Candidate, Victim
from closeknit.solver.index import Index, Member
from closeknit.solver.rules.preemption import may_preempt


def add_victim(
    model: Terms, index: Index, number: int, forms: list[Candidate], causes: Iterable[Candidate]
) -> Victim:
    """`forms` are the gang's own candidates, and `causes` those that it could be evicted for."""
    member = index.gangs[number]
    preempted, moved, gone = {}, {}, model.flag()
    for cause in causes if member.state != "overdue" else ():
        if cause.number != number and member.preemptible and may_preempt(index, cause.member, member):
            preempted[cause.number] = model.flag()
            model.cp.add_implication(preempted[cause.number], cause.started)
        if cause.number != number and any(form.whole for form in forms):
            moved[cause.number] = model.flag()
            model.cp.add_implication(moved[cause.number], cause.started)
    added, replaced = (
        model.sum(form.started for form in forms if form.whole == whole) for whole in (False, True)
    )
    evicted = model.sum([*preempted.values(), *moved.values()])
    stopped = [gone] * len(member.held)
    if member.state == "overdue":
        model.cp.add(gone + added == 1)
        model.cp.add(replaced <= gone)
    else:
        model.cp.add(evicted + added <= 1)
        model.cp.add(replaced == model.sum(moved.values()))
        stopped = _extras(model, member, gone) if member.spares and preempted else stopped
        model.cp.add(replaced <= gone)
        model.cp.add(model.positive(model.sum(stopped)) == evicted)
    on_node: dict[int, list[IntVar]] = defaultdict(list)
    for holding, flag in zip(member.held, stopped, strict=True):
        on_node[holding.node].append(flag)
    leaves = {
        node: gone if all(f is gone for f in flags) else model.positive(model.sum(flags))
        for node, flags in on_node.items()
    }
    by_stage = defaultdict(list)
    for other, flag in [*preempted.items(), *moved.items()]:
        by_stage[index.gangs[other].stage].append(flag)
    stages = {stage: model.positive(model.sum(flags)) for stage, flags in by_stage.items()}
    lost = model.sum(holding.milli * flag for holding, flag in zip(member.held, stopped, strict=True))
    return Victim(number, member, preempted, moved, stopped, leaves, stages, lost)


def _extras(model: Terms, member: Member, gone: IntVar) -> list[IntVar]:
    stopped = [gone] * len(member.held)
    for runs, spare in member.spares:
        flags = [model.flag() for _ in runs]
        model.cp.add(
            model.sum(len(run) * flag for run, flag in zip(runs, flags, strict=True)) <= spare
        ).only_enforce_if(~gone)
        for run, flag in zip(runs, flags, strict=True):
            model.cp.add_implication(gone, flag)
            for position in run:
                stopped[position] = flag
    return stopped
