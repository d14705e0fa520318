"""A gang that would fit with no rival: what won, at which step, and what would turn that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from closeknit.models import Plan, Round, Term
from closeknit.models.steps import WITHIN_QUOTA, Step
from closeknit.models.words import counted, duration, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.document import Contest, Explanation, Party, Remedy
from closeknit.planning.explain.forced import forced, restored
from closeknit.planning.explain.isolation import IsolatedRound
from closeknit.planning.explain.placement_quality import PlacementScorer
from closeknit.planning.explain.trials import Trial, new_pods

Costs = Mapping[Step, int]


@dataclass(frozen=True)
class _Rival:
    """A valid plan that places the gang."""

    plan: Plan
    costs: Costs


def outcompeted(case: GangCase, isolated: IsolatedRound, first: Trial) -> Explanation:
    best = case.trials.best(isolated.round)
    lone = best.plan if best.fits else first.plan
    own = restored(case, lone)
    top = max((case.outcome.gangs[name].priority for name in case.outcome.placed), default=case.gang.priority)
    at_top = _above(case, max(top, case.gang.priority))
    rival = _best(case, [at_top.plan, *forced(case, own)])
    pods = new_pods(rival.plan if rival else own, case.name)
    holders = case.arrivals({pod.node for pod in pods})
    displaced = _displaced(case, rival.plan) if rival else []
    step = _first_difference(case.verdict.costs, rival.costs) if rival else None
    contest = None
    if rival and step:
        contest = Contest(
            plan=Term.of(step, case.verdict.costs.get(step, 0)),
            with_gang=Term.of(step, rival.costs.get(step, 0)),
        )
    beaten = rival is not None and _is_better(rival.costs, case.verdict.costs)
    in_the_way = {party.gang for party in holders}
    return Explanation(
        gang=case.name,
        fate="lost",
        summary=_summary(case, own, rival, step, [party.gang for party in displaced or holders]),
        proven=case.plan.status == "optimal" and not beaten,
        contest=contest,
        others=(*holders, *(party for party in displaced if party.gang not in in_the_way)),
        alone=PlacementScorer(case).alone(isolated, lone),
        remedies=tuple(_remedies(case, displaced or holders, top if at_top.fits else None)),
    )


def _above(case: GangCase, priority: int) -> Trial:
    return case.trials.best(case.round_with(case.gang.replace(priority=priority + 1)))


def _best(case: GangCase, plans: list[Plan]) -> _Rival | None:
    best = None
    for plan in plans:
        if new_pods(plan, case.name) and (verdict := case.verifier.verify(plan)).ok:
            best = _Rival(plan, verdict.costs) if not best or _is_better(verdict.costs, best.costs) else best
    return best


def _first_difference(one: Costs, other: Costs) -> Step | None:
    return min((step for step in {*one, *other} if one.get(step, 0) != other.get(step, 0)), default=None)


def _is_better(one: Costs, other: Costs) -> bool:
    step = _first_difference(one, other)
    return step is not None and one.get(step, 0) < other.get(step, 0)


def _displaced(case: GangCase, rival: Plan) -> list[Party]:
    still = {one.gang for one in rival.placements}
    parties = [
        case.party(name, "wouldWait", pods) for name, pods in case.outcome.placed.items() if name not in still
    ]
    return sorted(parties, key=lambda party: -party.gpus)


def _summary(case: GangCase, own: Plan, rival: _Rival | None, step: Step | None, winners: list[str]) -> str:
    fits = "It would fit with no rival"
    if rival is None:
        faults = case.verifier.verify(own.replace(reservations=case.plan.reservations)).violations
        why = f" Its place there is not allowed here: {faults[0]}." if faults else ""
        return f"{fits}, but no plan for the whole round was found that places it.{why}"
    if _is_better(rival.costs, case.verdict.costs):
        return f"{fits}, and a better plan places it: the solve missed that plan, and more time may find it."
    to = f" to {some(winners)}" if winners else ""
    if step is None:
        return f"{fits}, and lost a tie{to}: a plan that places it is exactly as good."
    why = ""
    if step.stage < case.standing.stage:
        by_quota = step.stage.group == WITHIN_QUOTA != case.standing.stage.group
        why = (
            " Gangs within quota go first, and it is not one."
            if by_quota
            else " A higher priority goes first."
        )
    return f"{fits}, and lost{to}.{why}"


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
    standings = case.verifier.standing.gangs
    equals = all(standings[party.gang].stage >= case.standing.stage for party in winners)
    if equals and case.standing.state == "waiting" and not case.standing.starving:
        left = options.starvation_after - gang.waited
        if case.trials.best(_later(case, left)).fits:
            yield Remedy(change=f"wait {duration(left)}, until it is starving", paths=(case.path("waited"),))
    leaving = [party.gang for party in winners if standings[party.gang].state == "waiting"]
    gangs = tuple(one for one in case.round.gangs if one.name not in leaving)
    if leaving and case.trials.best(case.round.replace(gangs=gangs)).fits:
        yield Remedy(change=f"withdraw {some(leaving)}")


def _later(case: GangCase, seconds: float) -> Round:
    """Its rivals wait on too, and may starve first."""
    gangs = (
        gang if gang.placement else gang.replace(waited=gang.waited + seconds) for gang in case.round.gangs
    )
    return case.round.replace(gangs=tuple(gangs))


def _more_quota(case: GangCase) -> Remedy | None:
    """Raises each quota above the gang to all that is asked of it."""
    if case.standing.stage.group == WITHIN_QUOTA:
        return None
    standings = case.verifier.standing.queues
    line, queues, changes, paths = standings[case.standing.queue].line, list(case.round.queues), [], []
    for position, queue in enumerate(queues):
        demand = -(-standings[queue.name].demand // 1000)
        lacks = (
            queue.quota < demand
            if isinstance(queue.quota, int | float)
            else queue.quota is None and queue.name == line[0]
        )
        if queue.name in line and lacks:
            queues[position] = queue.replace(quota=demand)
            changes.append(f"{queue.name} a quota of {counted(demand, 'GPU')}")
            paths.append(f"queues[{position}].quota")
    if changes and case.trials.best(case.round.replace(queues=tuple(queues))).fits:
        return Remedy(change=f"give {some(changes)}", paths=tuple(paths))
    return None
