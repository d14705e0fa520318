"""Who goes first: quota standing, stages, turns and fair shares."""

from collections import Counter
from fractions import Fraction

from closeknit.models.steps import REST, WITHIN_QUOTA, Stage
from tests.reference.facts import remembered
from tests.reference.packing import slots

ANY_MODEL, NO_MODEL = "*", ""


@remembered
def stage(facts, gang):
    return Stage(WITHIN_QUOTA if gang in within_quota(facts) else REST, -facts.gangs[gang].priority)


def stage_of(facts, change):
    return stage(facts, change.for_ or change.gang)


def turn(facts, gang):
    waited = facts.gangs[gang].waited
    urgency = (0, -waited) if facts.broken(gang) else (1, -waited) if facts.starving(gang) else (2, 0)
    return stage(facts, gang), urgency


@remembered
def within_quota(facts):
    """Each gang that is, with the models that some quota of its own has too little of."""

    def order(name):
        gang = facts.gangs[name]
        asked = gang.model_dump_json(exclude={"name", "placement"})
        return -gang.priority, not facts.broken(name), -gang.waited, -facts.need(name), asked

    left = {name: quota_left(facts, name) for name, queue in facts.queues.items() if queue.quota is not None}
    within, models = {}, {gpu.model for machine in facts.machines.values() for gpu in machine.gpus}
    for gang in sorted((name for name in facts.gangs if not facts.running(name)), key=order):
        quotas = [queue for queue in facts.line(gang) if queue in left]
        if not quotas or plainly_cannot_fit(facts, gang):
            continue
        draws = [
            (left[queue], _drawn_on(facts.gangs[gang], facts.queues[queue].quota, left[queue]))
            for queue in quotas
        ]
        if all(facts.need(gang) <= quota[model] for quota, model in draws):
            by_model = [left[queue] for queue in quotas if isinstance(facts.queues[queue].quota, dict)]
            need = facts.need(gang)
            within[gang] = {model for model in models for quota in by_model if need > max(0, quota[model])}
            for quota, model in draws:
                quota[model] -= facts.need(gang)
    return within


def quota_left(facts, queue):
    """By model, or under ANY_MODEL. It is below 0 where the queue borrows."""
    quota, held = facts.queues[queue].quota, facts.under(queue, facts.all_held)
    if not isinstance(quota, dict):
        return Counter({ANY_MODEL: 1000 * quota - facts.gpus(held)})
    left = Counter({model: 1000 * gpus for model, gpus in sorted(quota.items())})
    left.subtract(facts.by_model(held))
    return left


def _drawn_on(gang, quota, left):
    if not isinstance(quota, dict):
        return ANY_MODEL
    lists = [role.gpu_models for role in gang.roles if role.gpu_models]
    accepted = [model for model in sorted(quota) if all(model in each for each in lists)]
    return max(accepted, key=left.get, default=NO_MODEL)


@remembered
def plainly_cannot_fit(facts, name):
    gang = facts.gangs[name]
    for role in gang.roles:
        for level in (gang.topology.required, role.topology.required, facts.round.boundary):
            room = Counter()
            for node in facts.nodes:
                room[level and facts.domain(level, node)] += slots(facts, name, role.name, node)
            if max(room.values(), default=0) < role.minimum:
                return True
    return False


@remembered
def fair_shares(facts):
    """For each queue, the share of the gangs that name it."""
    usable = sum(len(facts.machines[name].gpus) for name in facts.nodes if name not in facts.closed)
    top = [name for name, queue in facts.queues.items() if queue.parent is None]
    shares = {}

    def hand_down(amount, queues, owner):
        claims = [(_demand(facts, q), _quota(facts, q), Fraction(facts.queues[q].weight)) for q in queues]
        own = [(_own_demand(facts, queue), 0, 1) for queue in owner]
        parts = _divide(amount, claims + own, [facts.queues[q].priority for q in queues] + [0])
        shares.update((queue, int(parts[-1])) for queue in owner)
        for queue, part in zip(queues, parts, strict=False):
            hand_down(part, _children(facts, queue), [queue])

    hand_down(1000 * usable, top, [])
    return shares


def _children(facts, queue):
    return [name for name, child in facts.queues.items() if child.parent and child.parent == queue]


def _own_demand(facts, queue):
    return sum(
        facts.gpus(facts.held[name])
        if plainly_cannot_fit(facts, name)
        else sum(role.replicas * role.milli_gpus for role in gang.roles)
        for name, gang in facts.gangs.items()
        if gang.queue == queue
    )


def _demand(facts, queue):
    demand = _own_demand(facts, queue) + sum(_demand(facts, child) for child in _children(facts, queue))
    limit = facts.queues[queue].limit
    return min(demand, 1000 * limit) if isinstance(limit, int | float) else demand


def _quota(facts, queue):
    quota = facts.queues[queue].quota
    if quota is None:
        return sum(_quota(facts, child) for child in _children(facts, queue))
    return 1000 * (sum(quota.values()) if isinstance(quota, dict) else quota)


def _divide(amount, claims, priorities):
    """A part for each claim of (demand, quota, weight)."""
    parts = [Fraction(min(demand, quota)) for demand, quota, _ in claims]
    if sum(parts) > amount:
        return [part * amount / sum(parts) for part in parts]
    while sum(parts) < amount:
        hungry = [i for i, (demand, _, _) in enumerate(claims) if parts[i] < demand]
        if not hungry:
            break
        weights = {i: claims[i][2] for i in hungry if claims[i][2]} or dict.fromkeys(hungry, 1)
        first = max(priorities[i] for i in weights)
        weights = {i: weight for i, weight in weights.items() if priorities[i] == first}
        until_sated = min((claims[i][0] - parts[i]) / weight for i, weight in weights.items())
        rise = min(until_sated, (amount - sum(parts)) / sum(weights.values()))
        for i, weight in weights.items():
            parts[i] += rise * weight
    return parts
