"""What quotas guarantee of the running gangs, by trying every subset."""

import math
from itertools import combinations

from tests.reference.facts import remembered


def size(facts, name):
    return sum(role.minimum * role.milli_gpus for role in facts.gangs[name].roles)


def rank(facts, name):
    return facts.gangs[name].priority if facts.gangs[name].preemptible else math.inf


def quotas(facts, name):
    """Each (queue, model or None, GPUs) over a gang, the narrowest first."""
    for queue in facts.line(name):
        quota = facts.queues[queue].quota
        for model, gpus in quota.items() if isinstance(quota, dict) else [(None, quota)]:
            if gpus:
                yield queue, model, round(1000 * gpus)


def has_minimum_in(facts, name, model):
    on_it = [
        seat.role for seat in facts.held[name] if model is None or set(facts.by_model([seat])) == {model}
    ]
    return all(on_it.count(role.name) >= role.minimum for role in facts.gangs[name].roles if role.gpus)


def _best(sizes, room):
    sums = (sum(some) for count in range(len(sizes) + 1) for some in combinations(sizes, count))
    return max(total for total in sums if total <= room)


@remembered
def guaranteed(facts, quota):
    """By rank: (GPUs, the room that there was, the gangs that count)."""
    _, model, room = quota
    running = [
        name
        for name in facts.gangs
        if facts.running(name) and size(facts, name) and quota in quotas(facts, name)
        if has_minimum_in(facts, name, model)
    ]
    found = {}
    for at in sorted({rank(facts, name) for name in running}, reverse=True):
        names = [name for name in running if rank(facts, name) == at]
        sizes = [size(facts, name) for name in names]
        gpus = min(room, sum(sizes)) if at == math.inf else _best(sizes, room)
        found[at] = gpus, room, [name for name in names if size(facts, name) <= room]
        room -= gpus
    return found


@remembered
def claim(facts, name):
    """The queue, and the models in which the gang fits if its quota is by model."""
    gang, fitting = facts.gangs[name], []
    for quota in quotas(facts, name) if size(facts, name) and not facts.running(name) else ():
        queue, model, room = quota
        before = sum(one[0] for at, one in guaranteed(facts, quota).items() if at >= rank(facts, name))
        accepted = all(model in role.gpu_models for role in gang.roles if role.gpu_models)
        usable = model is None or (accepted and set(facts.by_model(facts.held[name])) <= {model})
        if usable and size(facts, name) <= room - before:
            fitting.append((queue, model))
    if not fitting:
        return None, None
    queue, model = fitting[0]
    return queue, model and {model for own, model in fitting if own == queue}


def parts(facts, victim):
    """The quotas of whose guarantee a running gang could be part."""
    tiers = ((quota, guaranteed(facts, quota).get(rank(facts, victim))) for quota in quotas(facts, victim))
    return [quota for quota, tier in tiers if tier and victim in tier[2]]


def guarding(facts, name, victim):
    queue, line = claim(facts, name)[0], facts.line(name)
    higher = facts.gangs[name].priority > facts.gangs[victim].priority
    waived = [] if queue is None else line[line.index(queue) + (not higher) :]
    return [quota for quota in parts(facts, victim) if quota[0] not in waived]


def no_guarantee_falls(facts, changes):
    lost = {}
    for change in changes:
        if change.for_another and change.action == "preempt":
            mixed = len(facts.by_model(facts.held[change.gang])) > 1
            for quota in guarding(facts, change.for_, change.gang):
                if not facts.kept(change) or (quota[1] and mixed):
                    lost.setdefault((quota, rank(facts, change.gang)), []).append(change.gang)
    for (quota, at), gone in lost.items():
        gpus, room, names = guaranteed(facts, quota)[at]
        if _best([size(facts, name) for name in names if name not in gone], room) < gpus:
            return False
    return True


def potential(facts):
    """What every plan that starts a gang raises. closeknit/state/queues/protected_gpus.py says why."""
    ranks = sorted({math.inf, *(gang.priority for gang in facts.gangs.values())}, reverse=True)
    every = {
        (quota, len(facts.line(name)) - facts.line(name).index(quota[0]))
        for name in facts.gangs
        for quota in quotas(facts, name)
    }
    by_depth = [
        sum(guaranteed(facts, quota).get(at, [0])[0] for quota, own in every if own == depth)
        for depth in sorted({depth for _, depth in every}, reverse=True)
        for at in ranks
    ]
    running = [gang.priority for name, gang in facts.gangs.items() if facts.running(name)]
    return [*by_depth, *map(running.count, ranks)]
