import math

import pytest

from closeknit.models import FinishedGang
from closeknit.state.forecast import Forecast, GrowingHistory


def finished(*run_times, estimate=None, gpus=1):
    return [FinishedGang(ran=ran, estimate=estimate, gpus=gpus) for ran in run_times]


@pytest.mark.parametrize(
    ("duration", "age", "left"),
    [(500, None, 500), (500, 9000, 500), (None, 1000, 1300), (0, 1000, 1300), (None, None, math.inf)],
)
def test_with_no_history_an_estimate_is_taken_at_its_word_and_an_old_gang_runs_on(duration, age, left):
    assert Forecast(finished(1, 2, 3, estimate=100)).remaining(duration, age, 8) == left


def test_it_learns_that_limits_are_too_long():
    forecast = Forecast(finished(*[250] * 30, *[1000] * 10, estimate=1000))
    assert forecast.remaining(8000, None, 8) == 2000
    assert forecast.remaining(7000, 1000, 8) == 1000
    assert forecast.remaining(5000, 3000, 8) == 5000  # those that got so far ran to their limits


def test_without_an_estimate_it_goes_by_gangs_of_its_size_that_lasted_as_long():
    forecast = Forecast(finished(*[600] * 30, *[9000] * 10) + finished(*[50_000] * 20, gpus=64))
    assert [forecast.remaining(None, age, 1) for age in (None, 100, 700)] == [600, 500, 8300]
    assert forecast.remaining(None, None, 32) == 50_000
    assert forecast.remaining(None, 100_000, 32) == 40_900


def test_many_small_gangs_do_not_push_the_large_ones_out_of_the_history():
    run_times = GrowingHistory()
    changes = sum(map(run_times.add, finished(7, gpus=64) + finished(*range(999))))
    kept = run_times.history
    assert changes == 20 + 49
    assert (len(kept), kept[0].ran, kept[-1].ran) == (201, 799, 7)
