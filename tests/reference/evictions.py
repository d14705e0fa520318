"""The rules of preemptions and moves."""

from collections import Counter
from itertools import zip_longest

from tests.reference import guarantees
from tests.reference.network import runs
from tests.reference.standing import ANY_MODEL, plainly_cannot_fit, quota_left, stage_of, within_quota


def backs_off(facts, name):
    after, waited = facts.evicts_after.get(name), facts.gangs[name].waited
    return after is not None and facts.waiting(name) and (waited < after or waited == 0)


def outranks(facts, name, victim):
    models, queue = set(facts.by_model(facts.held[victim])), guarantees.claim(facts, name)[0]
    owns = name in within_quota(facts) and queue is not None and queue not in facts.line(victim)
    reclaims = owns and (not models or bool(models - within_quota(facts)[name]))
    kept = (not facts.queues[q].reclaimable for q in facts.line(victim) if q not in facts.line(name))
    higher = facts.gangs[name].priority > facts.gangs[victim].priority
    return (
        (reclaims or higher)
        and not any(kept)
        and not backs_off(facts, name)
        and _may(facts, name, victim, reclaims)
    )


def _may(facts, name, victim, reclaims):
    """By the priorities of their queues, and the policy of the gang's."""
    own, other = facts.line(name)[::-1], facts.line(victim)[::-1]
    fork = next((pair for pair in zip_longest(own, other) if pair[0] != pair[1]), (None, None))
    mine, theirs = (facts.queues[queue].priority if queue else 0 for queue in fork)
    if {*other} - {*own} and theirs > mine and not reclaims:
        return False
    policy, at = facts.queues[own[-1]].preemption, facts.gangs[victim].priority
    if policy is None or other[-1] is None:
        return True
    if own == other:
        return policy.within_queue
    if own[0] != other[0]:
        return False
    if reclaims:
        return {"any": True, "never": False, "lowerPriority": at < facts.gangs[name].priority}[policy.reclaim]
    return policy.while_borrowing and not (policy.max_priority is not None and at > policy.max_priority)


def could_preempt(facts, name, victim):
    borrows = all(_borrowed(facts, queue, victim)[0] for queue in _shields(facts, name, victim))
    return facts.gangs[victim].preemptible and outranks(facts, name, victim) and borrows


def is_owner(facts, victim):
    own = [queue for queue in facts.line(victim) if facts.queues[queue].quota is not None]
    return bool(own) and not any(_borrowed(facts, queue, victim)[0] for queue in own)


def quotas_keep_their_models(facts, changes):
    """It holds of some of a plan's pods if it holds of all, as the search needs."""
    for change in _for_others(changes):
        name, victim = change.for_, change.gang
        if change.action == "move":
            own = [
                model
                for _, model, _ in guarantees.quotas(facts, victim)
                if model and guarantees.size(facts, victim)
            ]
            kept = [model for model in own if guarantees.has_minimum_in(facts, victim, model)]
            if any(set(facts.by_model(change.new)) - {model} for model in kept):
                return False
            continue
        owed, used = (
            guarantees.claim(facts, name)[1],
            set(facts.by_model([*facts.held[name], *_new(changes, name)])),
        )
        if facts.gangs[name].priority > facts.gangs[victim].priority:
            by_claim = guarantees.guarding(facts, name, victim) != guarantees.parts(facts, victim)
            if by_claim and owed and (len(used) > 1 or used - owed):
                return False
        elif any(isinstance(facts.queues[queue].quota, dict) for queue in facts.line(name)):
            lacking = used & within_quota(facts)[name]
            if (owed or facts.need(name)) and (len(used) > 1 or lacking or (owed and used - owed)):
                return False
    return True


def _shields(facts, name, victim):
    """The queues with a quota that hold the victim, and not the gang that would stop it."""
    return [q for q in facts.line(victim) if facts.queues[q].quota is not None and q not in facts.line(name)]


def _borrowed(facts, queue, victim):
    """The most that the queue borrows of one of the victim's models, and that model."""
    left, models = quota_left(facts, queue), facts.by_model(facts.held[victim])
    counted = [model for model in left if model == ANY_MODEL or model in models or not models]
    amounts = ((max(0, -left[model]), model) for model in sorted(counted, key=lambda model: model or ""))
    return max(amounts, key=lambda amount: amount[0], default=(0, None))


def _for_others(changes, action=None):
    return [change for change in changes if change.for_another and action in (None, change.action)]


def _nodes(seats):
    return {seat.node for seat in seats}


def _new(changes, gang):
    return [seat for change in changes if change.gang == gang for seat in change.new]


def only_the_overdue_evict_themselves(facts, change):
    whole = change.stopped == facts.held[change.gang]
    return change.for_ != change.gang or (facts.overdue(change.gang) and whole)


def min_runtime(facts, change):
    return not change.for_another or is_old_enough(facts.round, facts.gangs[change.gang])


def is_old_enough(round, gang):
    is_stated = gang.min_runtime or "min_runtime" in round.options.model_fields_set
    if not is_stated and all(other.ran_for is None for other in round.gangs if other.placement):
        return True
    return (gang.ran_for or 0) >= max(round.options.min_runtime, gang.min_runtime)


def may_preempt(facts, change):
    if not _for_others([change], "preempt"):
        return True
    gang, kept = facts.gangs[change.gang], facts.kept(change)
    if not (gang.preemptible and change.stopped and outranks(facts, change.for_, gang.name)):
        return False
    left = Counter(seat.role for seat in kept)
    cuts_a_run = any(
        set(run) & set(kept) and set(run) & set(change.stopped)
        for role in gang.roles
        for rule in role.slices[:1]
        for run in runs(role, rule.size, facts.held[gang.name])
    )
    return not kept or (all(left[role.name] >= role.minimum for role in gang.roles) and not cuts_a_run)


def may_move(facts, change):
    if not _for_others([change], "move"):
        return True
    same_pods = sorted(seat[:3] for seat in change.new) == sorted(seat[:3] for seat in change.stopped)
    return facts.running(change.gang) and facts.gangs[change.gang].movable and same_pods


def evictions_serve_a_start(facts, changes):
    started = {change.gang for change in changes if change.action == "add" and not facts.running(change.gang)}
    return all(
        change.for_ in started and not backs_off(facts, change.for_) for change in _for_others(changes)
    )


def _least_given_back(facts, change):
    if facts.kept(change):
        return facts.gpus(change.stopped)
    pods = Counter(seat.role for seat in change.stopped)
    return sum(
        min(pods[role.name], role.minimum) * role.milli_gpus for role in facts.gangs[change.gang].roles
    )


def only_borrowers_lose(facts, changes):
    lost = {}
    for change in _for_others(changes, "preempt"):
        for queue in _shields(facts, change.for_, change.gang):
            lost.setdefault((queue, *_borrowed(facts, queue, change.gang)), []).append(change)
    return all(
        _leaves_no_room_to_reclaim(facts, queue, borrowed, each)
        for (queue, borrowed, _), each in lost.items()
    ) and all(
        sum(facts.gpus(change.stopped) for change in each) - _least_given_back(facts, one) < borrowed
        for (_, borrowed, _), each in lost.items()
        for one in each
    )


def _leaves_no_room_to_reclaim(facts, queue, borrowed, changes):
    taken = sum(facts.gpus(one.stopped) for one in changes if one.for_ not in within_quota(facts))
    return not any(
        0 < facts.need(name) <= taken - borrowed and gang.preempts and not plainly_cannot_fit(facts, name)
        for name, gang in facts.gangs.items()
        if not facts.running(name) and queue in facts.line(name)
    )


def disruption(facts, changes):
    stopped = [facts.labels(seat) for change in _for_others(changes) for seat in change.stopped]
    allowance = facts.round.eviction_allowance
    if allowance and len(stopped) > (allowance.per_hour if allowance.left is None else allowance.left):
        return False
    return all(
        sum(budget.selector.items() <= labels.items() for labels in stopped) <= budget.pods
        for budget in facts.round.disruption_budgets
    )


def move_budget(facts, changes):
    moves = _for_others(changes, "move")
    moved = sum(facts.gpus(move.stopped) or 1000 for move in moves)
    started = sum(facts.gpus(_new(changes, gang)) or 1000 for gang in {move.for_ for move in moves})
    return moved <= min(started, 1000 * facts.options.move_budget)


def preemptions_make_room(facts, changes):
    return all(
        _nodes(change.stopped) & _nodes(_new(changes, change.for_))
        or any(
            facts.queues[queue].is_limited and queue in facts.line(change.for_)
            for queue in facts.line(change.gang)
        )
        for change in _for_others(changes, "preempt")
    )


def moves_make_room(facts, changes):
    moves = _for_others(changes, "move")
    for move in moves:
        fellows = [seat for other in moves if other != move and other.for_ == move.for_ for seat in other.new]
        if not _nodes(move.stopped) & _nodes(_new(changes, move.for_) + fellows):
            return False
    return True


def no_earlier_stage_gains(facts, changes):
    return not any(
        stage_of(facts, other) < stage_of(facts, change) and _nodes(other.new) & _nodes(change.stopped)
        for change in _for_others(changes)
        for other in changes
    )
