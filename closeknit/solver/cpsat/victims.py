"""The variables of a gang whose held pods may be stopped."""

from collections import defaultdict
from collections.abc import Iterable

from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import CpModelBuilder
from closeknit.solver.cpsat.variables import GangVariables, VictimVariables
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.rules.preemption import may_preempt


def add_victim(
    model: CpModelBuilder,
    problem: ProblemData,
    number: int,
    forms: list[GangVariables],
    causes: Iterable[GangVariables],
) -> VictimVariables:
    """`forms` are the variables of its new pods, and `causes` the gangs that it could be evicted for."""
    gang = problem.gangs[number]
    preempted, moved, gone = {}, {}, model.flag()
    for cause in causes if gang.state != "overdue" else ():
        if cause.number != number and gang.preemptible and may_preempt(problem, cause.data, gang):
            preempted[cause.number] = model.flag()
            model.cp.add_implication(preempted[cause.number], cause.started)
        if cause.number != number and any(form.replaces for form in forms):
            moved[cause.number] = model.flag()
            model.cp.add_implication(moved[cause.number], cause.started)
    added = model.sum(form.started for form in forms if not form.replaces)
    replaced = model.sum(form.started for form in forms if form.replaces)
    evicted = model.sum([*preempted.values(), *moved.values()])
    stopped = [gone] * len(gang.held)
    if gang.state == "overdue":
        model.cp.add(gone + added == 1)
        model.cp.add(replaced <= gone)
    else:
        model.cp.add(evicted + added <= 1)
        model.cp.add(replaced == model.sum(moved.values()))
        stopped = _extras(model, gang, gone) if gang.spares and preempted else stopped
        model.cp.add(replaced <= gone)
        model.cp.add(model.positive(model.sum(stopped)) == evicted)
    on_node: dict[int, list[IntVar]] = defaultdict(list)
    for held_pod, flag in zip(gang.held, stopped, strict=True):
        on_node[held_pod.node].append(flag)
    leaves = {
        node: gone if all(f is gone for f in flags) else model.positive(model.sum(flags))
        for node, flags in on_node.items()
    }
    by_stage = defaultdict(list)
    for other, flag in [*preempted.items(), *moved.items()]:
        by_stage[problem.gangs[other].stage].append(flag)
    stages = {stage: model.positive(model.sum(flags)) for stage, flags in by_stage.items()}
    lost = model.sum(held_pod.milli * flag for held_pod, flag in zip(gang.held, stopped, strict=True))
    return VictimVariables(number, gang, preempted, moved, gone, stopped, leaves, stages, lost)


def _extras(model: CpModelBuilder, gang: GangData, gone: IntVar) -> list[IntVar]:
    stopped = [gone] * len(gang.held)
    for runs, spare in gang.spares:
        flags = [model.flag() for _ in runs]
        pods = model.sum(len(run) * flag for run, flag in zip(runs, flags, strict=True))
        model.cp.add(pods <= spare).only_enforce_if(~gone)
        for run, flag in zip(runs, flags, strict=True):
            model.cp.add_implication(gone, flag)
            for position in run:
                stopped[position] = flag
    return stopped
