"""Keep a patient gang's room from the later stages, so that holding out never costs it its turn."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from closeknit.models.steps import Stage
from closeknit.solver.construct.place import place
from closeknit.solver.problem.data import ProblemData, ReservationData
from closeknit.solver.problem.specs import Decisions, GangSpec
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import stage_of


def exposed(problem: ProblemData, gangs: Sequence[int]) -> list[int]:
    """The patient gangs that a later stage could take room from, in their order."""
    gang_data = problem.gangs
    patient = [gang for gang in gangs if gang_data[gang].patience]
    last = max(gang_data[gang].stage for gang in gangs) if patient else None
    stated = {
        held.gang for held in problem.reservations if held.kind == "firm" or held.max_excess is not None
    }
    earlier = (gang for gang in patient if gang_data[gang].stage != last and gang not in stated)
    return sorted(earlier, key=lambda gang: (gang_data[gang].stage, -gang_data[gang].waited, gang))


def reserve_for_the_patient(solution: Solution, gangs: Sequence[int]) -> list[ReservationData]:
    """Add to the solution the reservations that they lack, and return those. Trespassers stay."""
    problem, gang_data = solution.problem, solution.problem.gangs
    waiting = [gang for gang in exposed(problem, gangs) if gang not in solution.decisions]
    if not waiting:
        return []
    by_stage: dict[Stage, dict[int, Decisions]] = defaultdict(lambda: defaultdict(dict))
    for gang, change in solution.decisions.items():
        by_stage[stage_of(problem, gang, change)][solution.cause_of(gang, change)][gang] = change
    trial, added = Solution(_impatient(problem, waiting)), []
    trial.reservations, trial.wasted = list(solution.reservations), solution.wasted
    for stage in sorted({*by_stage, *(gang_data[gang].stage for gang in waiting)}):
        if stage > gang_data[waiting[-1]].stage:
            break
        own_stage = by_stage.pop(stage, {}).values()
        trial.apply_what_holds({gang: one for decisions in own_stage for gang, one in decisions.items()})
        later = (decisions for by_cause in by_stage.values() for decisions in by_cause.values())
        untouched = ~problem.tree.mask(node for some in later for one in some.values() for node in one.nodes)
        refused: set[GangSpec] = set()
        for gang in (gang for gang in waiting if gang_data[gang].stage == stage):
            own = [
                held.nodes for held in solution.reservations if held.gang == gang and held.kind == "fallback"
            ]
            if problem.spec_of(gang) in refused:
                continue
            if own and place(trial, gang, inside=np.logical_or.reduce(own)):
                continue
            if place(trial, gang, inside=untouched) or place(trial, gang):
                nodes = problem.tree.mask(trial.decisions[gang].nodes)
                added.append(ReservationData(gang, nodes, gang_data[gang].patience, "fallback"))
            else:
                refused.add(problem.spec_of(gang))
    solution.reservations += added
    return added


def _impatient(problem: ProblemData, gangs: Iterable[int]) -> ProblemData:
    @cache
    def hasty(spec: GangSpec) -> GangSpec:
        same_domains = tuple(one for one in spec.same_domains if one.rule != "patience")
        return replace(spec, max_excess=None, same_domains=same_domains, modes={})

    gang_data = list(problem.gangs)
    for gang in gangs:
        gang_data[gang] = replace(gang_data[gang], spec=hasty(problem.spec_of(gang)))
    return problem.replace(gangs=gang_data)
