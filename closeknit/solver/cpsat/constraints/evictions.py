"""Moves, disruption budgets, and the room that is freed or reserved for a gang."""

import numpy as np
from ortools.sat.python.cp_model import IntVar

from closeknit.models.steps import Stage
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables, VictimVariables
from closeknit.solver.rules.disruption import left
from closeknit.solver.rules.moves import moved_and_started
from closeknit.solver.rules.reservations import in_force, keeps_out, trespassers
from closeknit.solver.state.losses import stage_of


def leave_room_to_its_stage(model: RoundModel) -> None:
    """No gang takes room that is freed for a later stage."""
    solution, problem = model.solution, model.problem
    for group in model.groups:
        node = group.nodes[0]
        changes = ((gang, solution.decisions[gang]) for gang in solution.departures.get(node, ()))
        leaving: list[tuple[Stage, list[IntVar]]]
        leaving = [(stage_of(problem, gang, change), []) for gang, change in changes if change.cause != gang]
        for victim in group.victims:
            leaving += [(stage, [victim.leaves[node], flag]) for stage, flag in victim.stages.items()]
        for gang in model.gangs if leaving else ():
            pods = model.pods_on(gang, [node])
            for own, whose in model.stages(gang).items() if pods is not None else ():
                for stage, literals in leaving:
                    if own < stage:
                        model.cp.add(pods == 0).only_enforce_if(*literals, whose)
    for victim in model.victims:
        for node, leaves in victim.leaves.items():
            arrivals = solution.arrivals.get(node, ())
            there = [stage_of(problem, other, solution.decisions[other]) for other in arrivals]
            for stage, flag in victim.stages.items():
                if there and min(there) < stage:
                    model.cp.add_bool_or(~leaves, ~flag)


def reaches(model: RoundModel, gang: GangVariables, victim: VictimVariables) -> Amount:
    """Above 0 only if the gang gets a pod on a node that the victim leaves."""
    if not victim.data.spares:
        pods = model.pods_on(gang, victim.leaves)
        return 0 if pods is None else pods
    flags = []
    for node, leaves in victim.leaves.items():
        if (pods := model.pods_on(gang, [node])) is not None:
            flags.append(model.flag())
            model.cp.add(pods >= 1).only_enforce_if(flags[-1])
            model.cp.add_implication(flags[-1], leaves)
    return model.sum(flags)


def move_only_to_make_room(model: RoundModel) -> None:
    movers = [victim for victim in model.victims if victim.moved_for]
    if not movers:
        return
    for victim in movers:
        others = [(other, model.forms[other.number][-1]) for other in movers if other is not victim]
        follows = [(other, model.positive(reaches(model, form, victim))) for other, form in others]
        for cause, flag in victim.moved_for.items():
            takers = [reaches(model, model.forms[cause][0], victim)]
            for other, lands in follows:
                if cause in other.moved_for:
                    takers.append(both := model.flag())
                    model.cp.add_bool_and(lands, other.moved_for[cause]).only_enforce_if(both)
            model.cp.add(model.sum(takers) >= flag)
    moved, started = moved_and_started(model.solution)
    total = model.sum((v.data.milli or 1000) * flag for v in movers for flag in v.moved_for.values()) + moved
    gains = []
    for cause in sorted({cause for victim in movers for cause in victim.moved_for}):
        helped = model.positive(model.sum(victim.moved_for.get(cause, 0) for victim in movers))
        for gang in model.forms[cause][:1]:
            gpus = gang.milli + 1000 * gang.started - 1000 * model.positive(gang.milli)
            gains.append(model.when(helped, gpus, gang.spec.most_milli + 1000))
    model.cp.add(total <= model.problem.move_budget)
    model.cp.add(total <= model.sum(gains) + started)


def keep_within_disruption_budgets(model: RoundModel) -> None:
    for budget, pods in enumerate(left(model.solution)):
        counted = (
            stopped
            for victim in model.victims
            if victim.data.state != "overdue" and (roles := dict(victim.data.budgets).get(budget))
            for held_pod, stopped in victim.pods
            if held_pod.role in roles
        )
        model.cp.add(model.sum(counted) <= pods)


def keep_off_reserved_nodes(model: RoundModel) -> None:
    for held in in_force(model.solution):
        lapsed = model.positive(model.sum(gang.started for gang in model.forms.get(held.gang, ())))
        if next(trespassers(model.solution, held, model.solution.decisions), None) is not None:
            model.cp.add_bool_or(lapsed)
        nodes = np.flatnonzero(held.nodes).tolist()
        for gang in model.gangs:
            pods = model.pods_on(gang, nodes)
            for served, flag in model.served(gang).items() if pods is not None else ():
                if keeps_out(model.problem, held, gang.number, served):
                    model.cp.add(pods == 0).only_enforce_if(~lapsed, flag)


CONSTRAINTS = {
    "moves": move_only_to_make_room,
    "disruption": keep_within_disruption_budgets,
    "reservations": keep_off_reserved_nodes,
}
