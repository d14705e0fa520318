"""How long gangs are expected to run, in a round with no history to learn from."""

import math

WEEK = 7 * 86_400


def is_timed(facts):
    assert not facts.round.history
    running = (gang for gang in facts.round.gangs if gang.placement)
    return facts.round.history is not None or any(gang.duration is not None for gang in running)


def remaining(facts, name):
    gang = facts.gangs[name]
    age = gang.ran_for if gang.placement else None
    if not is_timed(facts):
        return math.inf if gang.duration is None else gang.duration
    if gang.duration:
        return math.ceil(gang.duration)
    return math.inf if age is None and gang.duration is None else math.ceil(0.4 * (age or 0) + 900)


def idle_in(facts, level, domain, seats):
    ends = [remaining(facts, seat.gang) for seat in seats if domain in facts.domains(level, [seat])]
    return min(WEEK, max(ends, default=0))
