"""A gang that would fit with no rival: what won, at which step, and what would turn that."""

from collections.abc import Iterator

from closeknit.models import Plan, Term
from closeknit.models.steps import WITHIN_QUOTA, Step, better
from closeknit.models.words import counted, duration, some
from closeknit.planning.explain.case import GangCase, Trial, new_pods
from closeknit.planning.explain.document import Contest, Explanation, Party, Remedy
from closeknit.planning.explain.forced import forced, restored
from closeknit.planning.explain.placement_quality import quality_alone
from closeknit.state.transition import advance

_FITS = "It would fit with no rival"


def outcompeted(case: GangCase, first: Trial) -> Explanation:
    best = case.best(case.isolated.round)
    lone = best.plan if best.fits else first.plan
    own = restored(case, lone)
    top = max((case.outcome.gangs[name].priority for name in case.outcome.placed), default=case.gang.priority)
    at_top = _above(case, max(top, case.gang.priority))
    rival, ours, theirs = None, case.verdict.costs, case.verdict.costs  # the best plan that places the gang
    for plan in (at_top.plan, *forced(case, own)):
        verdict = case.verifier.verify(plan) if new_pods(plan, case.name) else None
        if verdict and (rival is None or better(verdict.costs, theirs)):
            rival, theirs = plan, verdict.costs
    holders = case.arrivals({pod.node for pod in new_pods(rival or own, case.name)})
    displaced, in_the_way = _displaced(case, rival) if rival else [], {party.gang for party in holders}
    step = min((step for step in {*ours, *theirs} if ours.get(step, 0) != theirs.get(step, 0)), default=None)
    terms = [Term.of(step, costs.get(step, 0)) for costs in (ours, theirs)] if step else None
    beaten, winners = better(theirs, ours), displaced or holders
    return Explanation(
        gang=case.name,
        fate="lost",
        summary=_summary(case, step, beaten, winners) if rival else _never_placed(case, own),
        proven=case.plan.status == "optimal" and not beaten,
        contest=Contest(plan=terms[0], with_gang=terms[1]) if terms else None,
        others=(*holders, *(party for party in displaced if party.gang not in in_the_way)),
        alone=quality_alone(case, lone),
        remedies=tuple(_remedies(case, winners, top if at_top.fits else None)),
    )


def _above(case: GangCase, priority: int) -> Trial:
    return case.best(case.round_with(priority=priority + 1))


def _displaced(case: GangCase, rival: Plan) -> list[Party]:
    placed, still = case.outcome.placed, {one.gang for one in rival.placements}
    parties = [case.party(name, "wouldWait", pods) for name, pods in placed.items() if name not in still]
    return sorted(parties, key=lambda party: -party.gpus)


def _never_placed(case: GangCase, own: Plan) -> str:
    faults = case.verifier.verify(own.replace(reservations=case.plan.reservations)).violations
    why = f" Its place there is not allowed here: {faults[0]}." if faults else ""
    return f"{_FITS}, but no plan for the whole round was found that places it.{why}"


def _summary(case: GangCase, step: Step | None, beaten: bool, winners: list[Party]) -> str:
    if beaten:
        return f"{_FITS}, and a better plan places it: the solve missed that plan, and more time may find it."
    to = f" to {some([party.gang for party in winners])}" if winners else ""
    if step is None:
        return f"{_FITS}, and lost a tie{to}: a plan that places it is exactly as good."
    if step.stage >= case.standing.stage:
        return f"{_FITS}, and lost{to}."
    if step.stage.group == WITHIN_QUOTA != case.standing.stage.group:
        return f"{_FITS}, and lost{to}. Gangs within quota go first, and it is not one."
    return f"{_FITS}, and lost{to}. A higher priority goes first."


def _remedies(case: GangCase, winners: list[Party], enough: int | None) -> Iterator[Remedy]:
    """`enough` is a priority that it has been seen to start above."""
    gang, options = case.gang, case.round.options
    if enough is not None:
        enough = max(enough, gang.priority)
        needed = max([gang.priority, *(party.priority for party in winners)])
        least = needed if needed < enough and _above(case, needed).fits else enough
        yield Remedy(change=f"give it a priority above {least}", paths=(case.path("priority"),))
    elif remedy := _more_quota(case):
        yield remedy
    standings = case.standings
    equals = all(standings[party.gang].stage >= case.standing.stage for party in winners)
    if equals and case.standing.state == "waiting" and not case.standing.starving:
        left = options.starvation_after - gang.waited
        if case.best(advance(case.round, left)).fits:
            yield Remedy(change=f"wait {duration(left)}, until it is starving", paths=(case.path("waited"),))
    leaving = [party.gang for party in winners if standings[party.gang].state == "waiting"]
    gangs = tuple(one for one in case.round.gangs if one.name not in leaving)
    if leaving and case.best(case.round.replace(gangs=gangs)).fits:
        yield Remedy(change=f"withdraw {some(leaving)}")


def _more_quota(case: GangCase) -> Remedy | None:
    """Raises each quota above the gang to all that is asked of it."""
    if case.standing.stage.group == WITHIN_QUOTA:
        return None
    standings = case.verifier.standing.queues
    line, queues, changes, paths = standings[case.standing.queue].line, list(case.round.queues), [], []
    for position, queue in enumerate(queues):
        demand = -(-standings[queue.name].demand // 1000)
        is_short = isinstance(queue.quota, int | float) and queue.quota < demand
        if (is_short and queue.name in line) or (queue.quota is None and queue.name == line[0]):
            queues[position] = queue.replace(quota=demand)
            changes.append(f"{queue.name} a quota of {counted(demand, 'GPU')}")
            paths.append(f"queues[{position}].quota")
    if changes and case.best(case.round.replace(queues=tuple(queues))).fits:
        return Remedy(change=f"give {some(changes)}", paths=tuple(paths))
    return None
