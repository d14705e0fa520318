"""Remedies that drop no rule: a smaller gang, or room made by others."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice

from closeknit.models import Role
from closeknit.models.words import counted, duration, roughly, some
from closeknit.planning.explain.case import GangCase, Trial, new_pods
from closeknit.planning.explain.document import Remedy
from closeknit.planning.explain.round_rules import RUNNING
from closeknit.state.gangs.age import counts_ages, min_runtime_left, old_enough
from closeknit.state.transition import advance

_MOST_ROLES = 2
_MOST_LATER = 12
"""Moments that are tried after the first with room, should maintenance be in the way by then."""
_ALL_GPUS = 2**40
_BUDGETS = {"disruptionBudgets": "the disruption budgets", "evictionAllowance": "the eviction allowance"}


def smaller(case: GangCase, proven: bool) -> Iterator[Remedy]:
    """The largest minimum that fits, for each of its largest roles. `proven` says that its own does not."""
    roles = sorted(enumerate(case.gang.roles), key=lambda one: -one[1].minimum * max(one[1].milli_gpus, 1))
    for position, role in roles[:_MOST_ROLES]:
        if remedy := _largest(case, position, role, proven):
            yield remedy


def _largest(case: GangCase, position: int, role: Role, proven: bool) -> Remedy | None:
    run = role.slices[0].size if role.slices else 1
    least = sum(pod.role == role.name for pod in case.standing.held) // run + 1
    fitting, too_many = least - 1, role.minimum // run
    runs = least  # where even the least is too much, one solve settles it
    while fitting < runs < too_many:
        replicas = role.replicas if case.gang.placement else runs * run
        trial = case.fit(case.isolated.with_role(position, replicas=replicas, min_replicas=runs * run))
        if trial.fits:
            fitting = runs
        else:
            too_many, proven = runs, trial.proven
        runs = (fitting + too_many) // 2
    if fitting < least:
        return None
    field = "minReplicas" if case.gang.placement or role.min_replicas is not None else "replicas"
    most = "the most that fits" if proven else "the most found to fit"
    change = f"lower the {field} of {role.name} from {role.minimum:,} to {fitting * run:,}, {most}"
    return Remedy(change=change, paths=(case.path("roles", position, field),))


def making_room(case: GangCase) -> Iterator[Remedy]:
    """For a gang that running gangs keep out."""
    yield from islice(chain(_soonest(case), _endings(case)), 1)
    isolated, running, options = case.isolated, case.isolated.rest.gangs, case.round.options
    above = [gang.priority for gang in running if gang.preemptible and gang.priority >= case.gang.priority]
    if above and case.fit(isolated.with_gang(priority=max(above) + 1)).fits:
        fits = (n for n in sorted(set(above))[:-1][-3:] if case.fit(isolated.with_gang(priority=n + 1)).fits)
        change = f"give it a priority above {next(fits, max(above))}, so that it may preempt"
        yield Remedy(change=change, paths=(case.path("priority"),))
    evictable = [gang for gang in running if gang.preemptible or gang.movable]
    ages_count = counts_ages(case.round)
    waits = {gang.name: min_runtime_left(gang, options, ages_count) for gang in evictable}
    if max(waits.values(), default=0) > 0:
        seasoned = tuple(gang.replace(min_runtime=0) for gang in running)
        if (trial := case.fit(isolated.with_round(gangs=seasoned).with_options(min_runtime=0))).fits:
            left = duration(max([0, *(waits.get(one.gang, 0) for one in trial.plan.evictions)]))
            change = f"wait {left}, until the gangs in its way may be evicted"
            yield Remedy(change=change, paths=("options.minRuntime",))
    if any(gang.movable for gang in running) and options.move_budget * 1000 < case.standing.need:
        trial = case.fit(isolated.with_options(move_budget=_ALL_GPUS))
        budget = math.ceil(trial.plan.score.moved_gpus)
        if trial.fits and case.fit(isolated.with_options(move_budget=budget)).fits:
            yield Remedy(change=f"raise the move budget to {budget:,}", paths=("options.moveBudget",))
    stated = zip(_BUDGETS, (case.round.disruption_budgets, case.round.eviction_allowance), strict=True)
    paths = tuple(path for path, budget in stated if budget and evictable)
    if paths and case.fit(isolated.with_round(disruption_budgets=(), eviction_allowance=None)).fits:
        yield Remedy(change=f"lift {some([_BUDGETS[path] for path in paths])}", paths=paths)


def _soonest(case: GangCase) -> Iterator[Remedy]:
    """The first moment at which enough of the running gangs have ended, by their durations."""
    isolated, rest = case.isolated, case.isolated.rest
    ends = {gang.name: gang.duration for gang in rest.gangs if gang.duration is not None}

    @cache
    def trial(moment: float, with_maintenance: bool) -> Trial:
        staying = tuple(gang for gang in rest.gangs if ends.get(gang.name, math.inf) > moment)
        windows = advance(rest.replace(gangs=()), moment).maintenance if with_maintenance else ()
        return case.fit(isolated.with_round(gangs=staying, maintenance=windows))

    moments = sorted(set(ends.values()))
    first = bisect_left(moments, True, key=lambda moment: trial(moment, False).fits)
    if first == len(moments):
        return
    opening = sorted(one.starts_in + one.duration for one in rest.maintenance if one.duration is not None)
    later = sorted(moments[first : first + _MOST_LATER] + [at for at in opening if at > moments[first]])
    moment = next((at for at in later if trial(at, bool(rest.maintenance)).fits), None)
    if moment is None:
        return
    nodes = {pod.node for pod in new_pods(trial(moment, bool(rest.maintenance)).plan, case.name)}
    ended = sorted((name for name in ends if ends[name] <= moment), key=lambda name: -ends[name])
    there = [name for name in ended if any(pod.node in nodes for pod in case.outcome.held(name))]
    last = [name for name in ended if ends[name] == moment]  # they may free its quota, and none of its nodes
    yield _waiting_for(case, there if set(there) & set(last) else last + there, moment, moment not in moments)


def _endings(case: GangCase) -> Iterator[Remedy]:
    """Where no time is known, few gangs whose end makes room: those that it would preempt if it could."""
    isolated, running = case.isolated.with_round(eviction_allowance=None), case.isolated.rest.gangs
    exposed = {"preemptible": True, "movable": False, "priority": case.gang.priority - 1}
    unguarded = {"quota": None, "reclaimable": True, "priority": 0, "preemption": None}
    queues = tuple(queue.replace(**unguarded) for queue in case.round.queues)
    gangs = tuple(old_enough(gang).replace(**exposed) for gang in running)
    trial = case.fit(isolated.with_round(gangs=gangs, queues=queues, disruption_budgets=()))
    ending = [one.gang for one in trial.plan.evictions if one.gang != case.name]
    rest = tuple(gang for gang in running if gang.name not in ending)
    if not ending or not case.fit(isolated.with_round(gangs=rest)).fits:
        return
    yield _waiting_for(case, ending)


def _waiting_for(
    case: GangCase, gangs: list[str], seconds: float | None = None, window: bool = False
) -> Remedy:
    outcome = case.outcome
    gpus = counted(sum(outcome.milli_gpus(name, outcome.held(name)) for name in gangs) / 1000, "GPU")
    when = "" if seconds is None else f", expected in {roughly(seconds)}"
    names = some(gangs) + ", and then the maintenance," * window if gangs else "the maintenance"
    return Remedy(change=f"wait for {names} to end ({gpus}{when})", paths=(RUNNING,))
