"""The reservations of a plan: all that it tells the next round."""

import math
from collections.abc import Iterable

import numpy as np

from closeknit.models import Gang, Reservation, Round
from closeknit.models.limits import MAX_SECONDS
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import ProblemData, ReservationData
from closeknit.solver.rules import reservations
from closeknit.solver.solution.solution import Solution


def documents(
    cluster: ClusterData, problem: ProblemData, in_force: Iterable[ReservationData]
) -> list[Reservation]:
    """One for each gang at most."""
    gangs, found = problem.gangs, dict[str, Reservation]()
    for held in in_force:
        name = gangs[held.gang].name
        own = found.get(name) or Reservation(gang=name, nodes=())
        nodes = tuple(cluster.nodes[node].name for node in np.flatnonzero(held.nodes).tolist())
        if held.kind == "fallback":
            found[name] = own.replace(fallback=tuple(dict.fromkeys(own.fallback + nodes)))
        else:
            start = min(held.start, MAX_SECONDS) if held.start < math.inf else None
            found[name] = own.replace(
                nodes=nodes, starts_in=start, tentative=held.kind == "tentative", excess_hops=held.max_excess
            )
    return list(found.values())


def handed_over(builder: ProblemBuilder, solution: Solution) -> list[Reservation]:
    gangs, made = (
        solution.problem.gangs,
        documents(builder.cluster, solution.problem, reservations.in_force(solution)),
    )
    found = {one.gang: one for one in made}
    placed = {gangs[gang].name for gang, change in solution.decisions.items() if change.pods}
    for stated in builder.round.reservations:
        waits = (
            stated.gang in builder.standing.gangs and builder.standing.gangs[stated.gang].state != "running"
        )
        if stated.tentative and waits and stated.gang not in placed:  # or it would hold on
            found.setdefault(stated.gang, Reservation(gang=stated.gang, nodes=()))
    for name, seconds in _backoffs(builder, solution, placed).items():
        reservation = found.get(name) or Reservation(gang=name, nodes=())
        found[name] = reservation.replace(evicts_after=seconds)
    return list(found.values())


def _backoffs(builder: ProblemBuilder, solution: Solution, placed: set[str]) -> dict[str, float]:
    """Without them, a victim would pass its loss on in the next round, and two jobs would lose their work."""
    round, known, gangs = builder.round, builder.standing.known, solution.problem.gangs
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
        found |= dict.fromkeys(able, float(round.options.min_runtime))
    return found


def _might_preempt(round: Round, gang: Gang, lowest: int | None) -> bool:
    """`lowest` is the lowest priority of the preemptible gangs that run after the plan."""
    if lowest is None or not gang.preempts:
        return False
    return gang.priority > lowest or (gang.queue is not None and any(queue.quota for queue in round.queues))
