"""Cases small enough to work out on paper."""

import pytest
from pytest import approx

import closeknit
from closeknit.policies import Model, Policy, View
from closeknit.policies.catalogue import find_policy, policy_names
from closeknit.policies.jobs import ActiveJob, GpuPool

BY_COST = "max_sum_throughput_normalized_by_cost"
TWO = {"fast": 1, "slow": 1}
PAIRS = {"fast": {"('a', 1)": {"null": 10, "('b', 1)": [9, 18]}, "('b', 1)": {"null": 20}}}


def job(fast=1, slow=None, **more):
    return {"throughput": {"fast": fast} | ({} if slow is None else {"slow": slow}), "steps": 100} | more


def allocate(policy, cluster, *jobs, **more):
    return closeknit.allocate({"policy": policy, "cluster": cluster, "jobs": jobs, **more})


def rates(answer):
    return approx([job.throughput for job in answer.jobs], rel=1e-4, abs=1e-5)


def seats(answer):
    return {"+".join(row.jobs): next(iter(row.shares)) for row in answer.allocation}


def test_there_are_gavels_25_policies_and_sjf_packed():
    assert len(policy_names()) == 26 and "sjf_packed" in policy_names()


def test_a_blind_policy_splits_every_type_and_an_aware_one_trades():
    """Job 1 is as fast on either, so it gives up the fast GPU until it alone would fall behind."""
    jobs = job(3, 1), job(2, 2)
    assert rates(allocate("max_min_fairness", TWO, *jobs)) == [2, 2]
    assert rates(allocate("max_min_fairness_water_filling_perf", TWO, *jobs)) == [3, 2]


def test_weights_and_sizes_count_in_gpus():
    """Of 2 GPUs, weights 1 : 3 give 0.5 and 1.5, and the second job takes 2 at a time."""
    assert rates(allocate("max_min_fairness", {"fast": 2}, job(), job(gpus=2, weight=3))) == [0.5, 0.75]


def test_water_filling_hands_on_what_the_heavy_job_cannot_use():
    answer = allocate("max_min_fairness_water_filling", {"fast": 2}, job(weight=10), job(), job(weight=3))
    assert rates(answer) == [1, 0.25, 0.75]


def test_an_entity_rises_by_its_weight_and_divides_in_its_own_way():
    """The fair team has 1 of 3 GPUs for two jobs. The fifo team has 2, for its two oldest."""
    jobs = [job(entity=team) for team in ("fair", "fair", "queue", "queue", "queue")]
    entities = {"fair": {"weight": 1}, "queue": {"weight": 2, "policy": "fifo"}}
    answer = allocate("max_min_fairness_water_filling", {"fast": 3}, *jobs, entities=entities)
    assert rates(answer) == [0.5, 0.5, 1, 1, 0]


def test_finish_time_fairness_favours_the_job_that_has_waited():
    """On half a GPU each takes 200 s. (100 + 100 / x) / 200 = 100 / (1 - x) / 200 at the golden ratio."""
    answer = allocate("finish_time_fairness", {"fast": 1}, job(age=100), job())
    assert rates(answer) == [0.618034, 0.381966] and answer.objective == approx(1.309017)


def test_min_total_duration_ends_all_jobs_together():
    answer = allocate("min_total_duration_perf", {"fast": 1}, job(steps=300), job(2, steps=200))
    assert rates(answer) == [0.75, 0.5] and answer.objective == approx(400)


def test_prices_move_a_job_to_the_cheap_gpu_and_a_deadline_moves_it_back():
    prices = {"fast": 4, "slow": 1}
    assert rates(allocate("max_sum_throughput_perf", TWO, job(2, 1), prices=prices)) == [2]
    assert rates(allocate(f"{BY_COST}_perf", TWO, job(2, 1), prices=prices)) == [1]
    assert rates(allocate(f"{BY_COST}_perf_SLOs", TWO, job(2, 1, deadline=80), prices=prices)) == [1.25]


def test_a_hopeless_deadline_is_named_and_the_others_still_hold():
    answer = allocate(f"{BY_COST}_perf_SLOs", {"fast": 1}, job(deadline=10), job(deadline=400), job(9))
    assert rates(answer) == [0, 0.25, 6.75]
    assert answer.warnings == ('the deadline of job "0" cannot be met, and is left out',)


@pytest.mark.parametrize(
    ("policy", "runs"),
    [("fifo", "0"), ("fifo_perf", "0"), ("sjf", "1"), ("srtf", "2"), ("allox", "2"), ("lifo", "3")],
)
def test_queue_policies_are_what_their_names_say(policy, runs):
    jobs = job(steps=500), job(steps=100), job(steps=900, stepsLeft=10), job(steps=700)
    assert seats(allocate(policy, {"fast": 1}, *jobs)) == {runs: "fast"}


def test_fifo_lets_no_job_pass_one_that_does_not_fit():
    assert seats(allocate("fifo_perf", {"fast": 2}, job(), job(gpus=2), job())) == {"0": "fast"}


@pytest.mark.parametrize("policy", [name for name in policy_names() if find_policy(name).view is View.PACKED])
def test_packed_policies_pair_jobs_that_gain_by_it(policy):
    jobs = {"type": "a", "steps": 100}, {"type": "b", "steps": 200}
    assert rates(allocate(policy, {"fast": 1}, *jobs, throughputs=PAIRS)) == [9, 18]


@pytest.mark.parametrize("policy", policy_names())
def test_no_policy_needs_a_v100_or_gives_time_where_a_job_cannot_run(policy):
    answer = allocate(policy, TWO, job(0, 5), job(3, 0))
    assert seats(answer) == {"0": "slow", "1": "fast"}
    assert allocate(policy, TWO).allocation == ()


def test_what_a_policy_does_not_heed_is_said():
    answer = allocate("fifo", {"fast": 1}, job(weight=2), job(deadline=5))
    assert answer.warnings == tuple(
        f"fifo takes no account of a job's {what}" for what in ("weight", "deadline")
    )


@pytest.mark.parametrize(
    ("shares", "fault"),
    [
        ({((0,), 0): 1, ((1,), 0): 1}, "more fast GPUs than there are"),
        ({((0,), 0): 1, ((0,), 1): 1}, "more than all of the time"),
        ({((1,), 1): 1}, "puts b on slow"),
        ({((0, 1), 0): 1}, "puts a with b on fast"),
        ({((7,), 0): 1}, "has the entry"),
        ({((0,), 0): float("nan")}, "has the entry"),
    ],
)
def test_anybodys_policy_is_checked(shares, fault):
    model = Model(
        GpuPool(TWO), [ActiveJob("a", {"fast": 1, "slow": 1}), ActiveJob("b", {"fast": 1})], View.PERF
    )
    with pytest.raises(closeknit.InputError, match=fault):
        Policy(lambda _: shares).decide(model)
