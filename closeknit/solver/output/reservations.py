"""The reservations of a plan: all that it tells the next round."""

import numpy as np

from closeknit.models import Gang, Reservation, Round
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.rules import reservations
from closeknit.solver.solution.solution import Solution


def handed_over(builder: ProblemBuilder, solution: Solution) -> list[Reservation]:
    """One for each gang at most."""
    gangs, found = solution.problem.gangs, dict[str, Reservation]()
    for held in reservations.in_force(solution):
        name = gangs[held.gang].name
        own = np.logical_or.reduce([one.nodes for one in solution.reservations if one.gang == held.gang])
        nodes = tuple(builder.cluster.nodes[node].name for node in np.flatnonzero(own))
        found[name] = Reservation.model_construct(gang=name, nodes=nodes, patient=held.patient)
    for name, seconds in _backoffs(builder, solution).items():
        reservation = found.get(name) or Reservation(gang=name, nodes=())
        found[name] = reservation.replace(evicts_after=seconds)
    return list(found.values())


def _backoffs(builder: ProblemBuilder, solution: Solution) -> dict[str, float]:
    """Without them, a victim would pass its loss on in the next round, and two jobs would lose their work."""
    round, known, gangs = builder.round, builder.standing.known, solution.problem.gangs
    placed = {gangs[gang].name for gang, change in solution.decisions.items() if change.pods}
    found = {
        one.gang: one.evicts_after
        for one in round.reservations
        if one.evicts_after and one.gang in known and one.gang not in placed
        if builder.standing.gangs[one.gang].backs_off
    }
    preempted = ((gangs[gang], change) for gang, change in solution.evicted.items() if not change.pods)
    stopped = {data.name for data, change in preempted if len(change.stopped) == len(data.held)}
    if stopped:
        running = [g for g in round.gangs if g.name in placed or (g.placement and g.name not in stopped)]
        lowest = min((gang.priority for gang in running if gang.preemptible), default=None)
        moves = bool(round.move_budget()) and any(gang.movable for gang in running)
        able = (name for name in sorted(stopped) if moves or _might_preempt(round, known[name], lowest))
        found |= dict.fromkeys(able, round.options.min_runtime)
    return found


def _might_preempt(round: Round, gang: Gang, lowest: int | None) -> bool:
    """`lowest` is the lowest priority of the preemptible gangs that run after the plan."""
    if lowest is None or not gang.preempts:
        return False
    return gang.priority > lowest or (gang.queue is not None and any(queue.quota for queue in round.queues))
