"""What greedy has decided by looking ahead is given to the search, which sees only the instant."""

from dataclasses import replace

from closeknit.solver.construct.ahead.booker import TURNS, spans_nodes
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import ProblemData, ReservationData
from closeknit.solver.solution.solution import Solution


def keep_turns(solution: Solution) -> None:
    """Where others of their stage wait, the gangs of several nodes that start reserve their places.

    The search would otherwise spread them, or leave them out, to start a few more GPUs now.
    """
    problem, data, decisions = solution.problem, solution.problem.gangs, solution.decisions
    if not (problem.looks_ahead and problem.follows_others):
        return
    waiting = [gang for gang, one in enumerate(data) if one.state == "waiting"]
    contested = {data[gang].stage for gang in waiting if gang not in decisions}
    contested_starts = (gang for gang in waiting if gang in decisions and data[gang].stage in contested)
    holders = {held.gang for held in solution.reservations}
    wide = [gang for gang in contested_starts if gang not in holders and spans_nodes(problem, gang)]
    for gang in sorted(wide, key=lambda gang: (data[gang].turn, -data[gang].waited))[:TURNS]:
        nodes = problem.tree.mask(decisions[gang].nodes)
        excess = spans.excess_hops(problem.tree, problem.spec_of(gang), decisions[gang].pods)
        solution.reservations.append(ReservationData(gang, nodes, 0, "tentative", 0, excess))


def given(solution: Solution) -> ProblemData:
    """Its problem under its reservations. No gang takes a worse place, nor preempts while it holds out."""
    problem, gangs = solution.problem, list(solution.problem.gangs)
    for held in solution.reservations:
        data = gangs[held.gang]
        if held.max_excess is not None and not data.patience:
            spec = replace(problem.spec_of(held.gang), max_excess=held.max_excess, modes={})
            preempts = data.preempts and not held.start
            gangs[held.gang] = replace(data, spec=spec, patience=held.start, preempts=preempts)
    return problem.replace(gangs=gangs, reservations=tuple(solution.reservations))
