"""The shared LP against the textbook one, which has a variable for every job and every pair."""

from itertools import combinations
from random import Random

import highspy
import numpy as np
import pytest
from pytest import approx

from closeknit.policies import Model, View
from closeknit.policies.catalogue import find_policy
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.lp import program
from closeknit.policies.lp.centre import StandardForm, centre
from closeknit.policies.replay import synthetic


def drawn(seed, view):
    """Few kinds, weights and lengths, so that some jobs are alike and some are nearly so."""
    rng, table = Random(seed), synthetic.throughputs()
    kinds = rng.sample([kind for kind in table.solo if kind.gpus <= 2], rng.randint(1, 5))
    jobs = []
    for number in range(rng.randint(1, 16)):
        kind, steps = rng.choice(kinds), rng.choice([1e3, 1e3, 5e4, 1e8])
        rates = dict(table.solo[kind]) | ({"k80": 0} if seed % 3 else {})
        age, weight = rng.choice([0, 900]), rng.choice([1, 1, 5])
        jobs.append(
            ActiveJob(str(number), rates, kind.gpus, steps, steps, -age, weight, job_type=kind.job_type)
        )
    gpus = {"h100": rng.randint(2, 4), "v100": rng.randint(0, 3), "k80": rng.randint(0, 8)}
    return Model(GpuPool(gpus, paired=table.paired), jobs, view)


def textbook(model, slope=None, floor=None):
    """The greatest height at which each job gets `floor + height * slope`, or else the greatest sum."""
    highs, count = highspy.Highs(), len(model.jobs)
    highs.silent()
    rows = [(job,) for job in range(count)] + list(combinations(range(count), 2)) * (
        model.view is View.PACKED
    )
    rates, times, loads = [0] * count, [0] * count, []
    for column, name in enumerate(model.types):
        for row in rows:
            alone = model.usable[row[0], column] and [model.rates[row[0], column]]
            if own := alone if len(row) == 1 else model.pool.together(*(model.jobs[j] for j in row), name):
                share = highs.addVariable()
                loads.append((column, model.gpus[row[0]] * share))
                for job, rate in zip(row, own, strict=True):
                    rates[job], times[job] = rates[job] + rate * share, times[job] + share
        if mine := [load for at, load in loads if at == column]:
            highs.addConstr(highs.qsum(mine) <= model.capacity[column])
    height = highs.addVariable(lb=-np.inf if slope is not None else 0)
    for job in range(count):
        highs.addConstr(times[job] <= 1)
        if slope is not None:
            highs.addConstr(
                rates[job] - slope[job] / slope.max() * height >= (0 if floor is None else floor[job])
            )
    highs.maximize(height if slope is not None else highs.qsum(rates))
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue() / (1 if slope is None else slope.max())


@pytest.fixture(params=["centre", "highs"])
def solver(request, monkeypatch):
    if request.param == "highs":
        monkeypatch.setattr(program, "MOST_ROWS", 0)


def achieved(policy, model):
    return model.throughputs(find_policy(policy).decide(model))


@pytest.mark.parametrize("view", [View.EQUAL, View.PERF, View.PACKED])
@pytest.mark.parametrize("seed", range(12))
def test_the_shares_that_are_dealt_out_reach_the_textbook_optimum(seed, view, solver):
    model = drawn(seed, view)
    fair = model.weights * model.mean_rates / model.gpus
    assert (achieved("max_min_fairness", model) / fair).min() == approx(textbook(model, fair), rel=1e-4)
    pace = textbook(model, model.steps_left)
    assert (achieved("min_total_duration", model) / model.steps_left).min() == approx(pace, rel=1e-3)
    assert achieved("max_sum_throughput_perf", model).sum() == approx(textbook(model), rel=1e-4)


@pytest.mark.parametrize("view", [View.PERF, View.PACKED])
@pytest.mark.parametrize("seed", range(8))
def test_after_water_filling_no_job_can_rise_alone(seed, view):
    model = drawn(seed, view)
    levels = achieved("max_min_fairness_water_filling", model)
    for job in range(0, len(levels), 3):
        assert textbook(model, np.eye(len(levels))[job] * model.best_rates, levels * (1 - 1e-6)) < 2e-3


@pytest.mark.parametrize("seed", range(12))
def test_no_lower_rho_is_within_reach(seed):
    model = drawn(seed, View.PERF)
    ages, alone = np.array([-job.arrival for job in model.jobs]), model.steps_left / model.isolated_rates
    rho = ((ages + model.steps_left / achieved("finish_time_fairness", model)) / alone).max()
    assert rho == approx(model.objective, rel=1e-4)
    assert textbook(model, model.steps_left / (0.9999 * rho * alone - ages)) < 1


def test_the_centre_divides_what_is_free_by_the_weights():
    """Any x + y = 4 is optimal, and z is not."""
    found = centre(StandardForm(*map(np.array, ([[1.0, 1, 1]], [4.0], [-1.0, -1, 0], [0.0], [1.0, 3, 1]))))
    assert found.values == approx([1, 3, 0], abs=1e-3)


def test_a_problem_with_no_solution_has_no_centre():
    assert centre(StandardForm(*map(np.array, ([[1.0, 1]], [-1.0], [1.0, 1], [0.0], [1.0, 1])))) is None
