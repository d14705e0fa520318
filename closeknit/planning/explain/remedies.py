"""Remedies that drop no rule: a smaller gang, or room made by others."""

import math
from collections.abc import Iterator

from closeknit.models import Role
from closeknit.models.words import counted, duration, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.document import Remedy
from closeknit.planning.explain.round_rules import RUNNING

_MOST_ROLES = 2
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
    yield from _endings(case)
    isolated, running, options = case.isolated, case.isolated.rest.gangs, case.round.options
    above = [gang.priority for gang in running if gang.preemptible and gang.priority >= case.gang.priority]
    if above and case.fit(isolated.with_gang(priority=max(above) + 1)).fits:
        fits = (n for n in sorted(set(above))[:-1][-3:] if case.fit(isolated.with_gang(priority=n + 1)).fits)
        change = f"give it a priority above {next(fits, max(above))}, so that it may preempt"
        yield Remedy(change=change, paths=(case.path("priority"),))
    evictable = [gang for gang in running if gang.preemptible or gang.movable]
    timed = (gang for gang in evictable if gang.ran_for is not None)
    waits = {gang.name: options.min_runtime_of(gang) - (gang.ran_for or 0) for gang in timed}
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


def _endings(case: GangCase) -> Iterator[Remedy]:
    """Few gangs whose end makes room: those that it would preempt if it could preempt any."""
    isolated, running = case.isolated.with_round(eviction_allowance=None), case.isolated.rest.gangs
    exposed = {"preemptible": True, "movable": False, "priority": case.gang.priority - 1, "ran_for": None}
    unguarded = {"quota": None, "reclaimable": True, "priority": 0, "preemption": None}
    queues = tuple(queue.replace(**unguarded) for queue in case.round.queues)
    gangs = tuple(gang.replace(**exposed) for gang in running)
    trial = case.fit(isolated.with_round(gangs=gangs, queues=queues, disruption_budgets=()))
    ending = [one.gang for one in trial.plan.evictions if one.gang != case.name]
    rest = tuple(gang for gang in running if gang.name not in ending)
    if not ending or not case.fit(isolated.with_round(gangs=rest)).fits:
        return
    outcome = case.outcome
    gpus = sum(outcome.milli_gpus(name, outcome.held(name)) for name in ending) / 1000
    left = [time for name in ending if (time := outcome.gangs[name].duration) is not None]
    when = f", expected in {duration(max(left))}" if len(left) == len(ending) else ""
    yield Remedy(change=f"wait for {some(ending)} to end ({counted(gpus, 'GPU')}{when})", paths=(RUNNING,))
