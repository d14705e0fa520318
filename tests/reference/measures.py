"""What a plan costs, in parts that the search can add up as it settles them. Each yields (step, cost)."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

from closeknit.models import NODE
from closeknit.models.queue import TIER_WEIGHTS
from closeknit.models.steps import EVICTED, LAST, WITHIN_QUOTA, Measure, Step
from tests.reference import network
from tests.reference.changes import Seat
from tests.reference.eligibility import may_use
from tests.reference.evictions import is_owner
from tests.reference.facts import remembered
from tests.reference.kits import gpu_sets, points, unpaired
from tests.reference.neighbours import broken_preferences_between_gangs
from tests.reference.packing import resources_fit
from tests.reference.standing import fair_shares, stage, stage_of
from tests.reference.times import idle_in, is_timed


def costs(facts, changes):
    parts = [fairness(facts, started(facts, changes)), of_all_nodes(facts, changes)]
    for change in changes:
        parts += [of_pods(facts, change), of_nodes(facts, change)]
        parts += [of_kit(facts, seat, charged_to(facts, change)) for seat in change.new]
    total = Counter()
    for part in parts:
        for step, cost in part:
            total[step] += cost
    return {step: cost for step, cost in sorted(total.items()) if cost}


def charged_to(facts, change):
    return EVICTED if change.action == "move" and change.for_another else stage_of(facts, change)


def started(facts, changes):
    """The gangs that are started, mended or placed afresh."""
    return tuple(change.gang for change in changes if change.new and not facts.running(change.gang))


@remembered
def fairness(facts, started):
    if len({gang.queue for gang in facts.gangs.values()}) < 2:
        return []
    found = []
    for queue, at in {(facts.gangs[gang].queue, stage(facts, gang)) for gang in started}:
        own = [gang for gang in started if facts.gangs[gang].queue == queue]
        held = facts.gpus(seat for seat in facts.all_held if facts.gangs[seat.gang].queue == queue)
        room = fair_shares(facts)[queue] - held - sum(facts.need(g) for g in own if stage(facts, g) < at)
        needs = [facts.need(gang) for gang in own if stage(facts, gang) == at]
        sums = [sum(some) for count in range(len(needs) + 1) for some in combinations(needs, count)]
        found.append((Step(at, Measure.FAIRNESS), -max((s for s in sums if s <= room), default=0)))
    return found


def of_pods(facts, change):
    """What is known once it is settled which pods start and stop."""
    gang, at = facts.gangs[change.gang], charged_to(facts, change)
    if change.action == "preempt":
        if change.for_another:
            yield Step(at, Measure.PREEMPTED, -gang.priority), facts.gpus(change.stopped) or 1000
            seconds = next((s for s in (gang.since_checkpoint, gang.ran_for) if s is not None), 0)
            yield (
                Step(EVICTED, Measure.LOST_WORK),
                (facts.gpus(change.stopped) or 1000) * math.ceil(seconds / 60),
            )
            if at.group == WITHIN_QUOTA and is_owner(facts, gang.name):
                yield Step(at, Measure.PREEMPTED_OWNERS), facts.gpus(change.stopped) or 1000
        return
    if change.action == "move":
        yield Step(EVICTED, Measure.MOVED), facts.gpus(change.stopped) or 1000
        for seat in change.stopped:
            yield from ((step, -cost) for step, cost in of_kit(facts, seat, at) if step.stage != LAST)
    if started(facts, [change]):
        work = facts.need(gang.name) or 1000
        yield Step(at, Measure.WORK), -work
        yield Step(LAST, Measure.WAITED), -int(gang.waited)
        if facts.broken(gang.name):
            yield Step(at, Measure.MENDED, -gang.waited), -work
        if facts.starving(gang.name):
            yield Step(at, Measure.STARVING, -gang.waited), -work
    for role in () if change.for_another else gang.roles:
        kept, new = (len(network.covered([role.name], some)) for some in (facts.kept(change), change.new))
        yield Step(at, Measure.EXTRAS), -(kept + new - max(kept, role.minimum)) * (role.milli_gpus or 1)


def of_nodes(facts, change):
    gang, at = facts.gangs[change.gang], charged_to(facts, change)
    before, after = facts.held[gang.name], [*facts.kept(change), *change.new]
    for name, measure in (
        (Measure.BROKEN_PREFERENCES, network.broken_preferences),
        (Measure.EXCESS_HOPS, network.weighed_excess_hops),
        (Measure.IMBALANCE, network.imbalance),
    ):
        if change.new:
            yield Step(at, name), measure(facts, gang, after) - measure(facts, gang, before)


def of_all_nodes(facts, changes):
    """Never below 0."""
    for change in changes:
        if count := broken_preferences_between_gangs(facts, change, changes):
            yield Step(charged_to(facts, change), Measure.BROKEN_PREFERENCES), count
    busy = [seat for seat in facts.all_held if facts.role(seat).gpus]
    new = [seat for change in changes for seat in change.new if facts.role(seat).gpus]
    for level in (*facts.round.levels[-1:], NODE):
        opened = facts.domains(level, new) - facts.domains(level, busy)
        yield Step(LAST, Measure.OPENED), sum(facts.sizes(level)[domain] for domain in opened)
        for domain in facts.domains(level, new) if is_timed(facts) else ():
            later = idle_in(facts, level, domain, busy + new) - idle_in(facts, level, domain, busy)
            yield Step(LAST, Measure.POSTPONED), facts.sizes(level)[domain] * later


@remembered
def of_kit(facts, seat, at):
    gang, role, gpus = facts.gangs[seat.gang], facts.role(seat), facts.gpus_of(seat)
    best = max(gang.throughput.values(), default=None)
    speeds = [Fraction(str(gang.throughput.get(gpu.model, 0))) / Fraction(str(best)) for gpu in gpus if best]
    loss = _best_points(facts, gang.name, role.name) - points(facts.machines[seat.node], gpus)
    nics = [facts.devices[seat.node, name] for name in seat.kit.nics]
    positions = {name: n for request in role.device_requests for n, name in enumerate(request.options)}
    sized = role.gpu_memory and not role.gpu_share
    spare = sum(int((gpu.memory or 0) - role.gpu_memory) // 2**30 for gpu in gpus if sized)
    tier = next(filter(None, (facts.queues[queue].tier for queue in facts.line(gang.name))), "silver")
    return [
        (Step(at, Measure.SLOWDOWN), sum(round(role.milli_gpus // role.gpus * (1 - s)) for s in speeds)),
        (Step(at, Measure.LOCALITY_LOSS), max(0, loss)),
        (Step(at, Measure.UNPAIRED_NICS), unpaired(gpus, nics)),
        (Step(at, Measure.LATER_ALTERNATIVES), sum(positions[name] for name, _ in seat.kit.answers)),
        (Step(LAST, Measure.STRANDED), spare * TIER_WEIGHTS[tier]),
    ]


@remembered
def _best_points(facts, gang, name):
    role = facts.roles[gang, name]
    return max(
        (
            points(machine, gpus)
            for node, machine in facts.machines.items()
            if may_use(facts.round, role, facts.nodes[node])
            and resources_fit(facts, [], [Seat(gang, name, 0, node)])
            for gpus in gpu_sets(role, machine, mix_models=True)
        ),
        default=0,
    )
