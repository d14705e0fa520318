"""What greedy has decided by looking ahead is given to the search, which sees only the instant."""

from dataclasses import replace

from closeknit.solver.construct.ahead.booker import TURNS, spans_nodes
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import ProblemData, ReservationData
from closeknit.solver.problem.specs import Decisions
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


def skips_a_turn(first: Solution, other: Decisions) -> bool:
    """It leaves out a gang that greedy starts in its turn, and not for one that comes before it.

    A reservation keeps the nodes, but others can still use up the quota, or come as barred neighbours.
    """
    data, in_turn = first.problem.gangs, (held.gang for held in first.reservations if held.is_in_turn)
    skipped = [data[gang].turn for gang in in_turn if gang in first.decisions and gang not in other]
    gained = (gang for gang, change in other.items() if change.pods and not change.stopped)
    return bool(skipped) and not any(
        data[gang].turn < min(skipped) for gang in gained if gang not in first.decisions
    )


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
