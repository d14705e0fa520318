"""Tiny random rounds with every feature: each question answers, and the solver's future is a valid one."""

import math
from itertools import combinations

import pytest

from closeknit import ask
from closeknit.planning.forecast.futures import Futures
from closeknit.planning.forecast.outlook import Outlook
from tests.reference.tiny_rounds import live_round
from tests.sampling import is_whole

pytestmark = pytest.mark.proof


@pytest.fixture
def rounds():
    return map(live_round, range(100 if is_whole() else 4))


@pytest.mark.parametrize("placer", ["solver", "slurm", "best-fit"])
def test_every_question_is_answered(rounds, placer):
    for round in rounds:
        starts = ask.start_times(round, placer=placer, futures=2, effort=0).gangs
        assert all(one.reason and (one.starts_in or 0) >= 0 for one in starts)
        cost = ask.maintenance_cost(
            round, round.nodes[0].name, "1h", "10m", within=1, placer=placer, effort=0
        )
        assert cost.cheapest.gpu_hours_lost >= math.floor(cost.gpu_hours_closed)
        today, same = ask.capacity_gain(round, [{}], placer=placer, effort=0).scenarios
        assert today.total == same.total
        spread = ask.badly_placed(round, move_any=True, placer=placer, effort=0).gangs
        assert all(one.mend.gpu_hours_saved < one.gpu_hours_lost + 0.01 for one in spread if one.mend)


@pytest.mark.parametrize("placer", ["solver", "slurm"])
def test_no_new_pod_gets_a_gpu_that_another_holds_whole(rounds, placer):
    for round in rounds:
        outlook = Outlook(round, placer, effort=0)
        course = outlook.replay(Futures(round, outlook.live, ()).to_limits())
        named = {(pod.node, gpu) for gang in round.occupants() for pod in gang.placement for gpu in pod.gpus}

        def gpus(spell, course=course, named=named):
            whole = {role.name for role in course.jobs[spell.job].asks.roles if not role.gpu_share}
            held = {(pod.node, gpu) for pod in spell.seat.pods if pod.role in whole for gpu in pod.gpus}
            return held & named if spell.job in course.found else held

        for one, other in combinations(course.spells, 2):
            if max(0, one.since, other.since) < min(one.until, other.until):
                assert not gpus(one) & gpus(other)
