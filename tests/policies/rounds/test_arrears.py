"""Jobs that differ in size get their shares, or as nearly as any sequence of rounds could give them."""

from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest
from pytest import approx

from closeknit.numerics.highs import Highs, LinearProgram
from closeknit.policies import Policy
from closeknit.policies.catalogue import find_policy
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.rounds.mechanism import TimeSharing

ROUND, ROUNDS = 360, 200


def sharing_among(sizes, policy="max_min_fairness", gpus=4):
    sharing = TimeSharing(find_policy(policy) if isinstance(policy, str) else policy, GpuPool({"a": gpus}))
    for number, size in enumerate(sizes):
        sharing.admit(ActiveJob(str(number), {"a": 1}, size))
    return sharing


def played(sharing, rounds=ROUNDS):
    """The part of these rounds that each job has on each type."""
    had = Counter()
    for _ in range(rounds):
        turns, used = sharing.plan(1 + sharing.history.rounds * ROUND), Counter()
        for turn in turns:
            sharing.charge(turn.row, turn.gpu_type, ROUND)
            had[turn.row, turn.gpu_type] += 1 / rounds
            used[turn.gpu_type] += sharing.history.jobs[turn.row[0]].gpus
        assert used <= Counter(sharing.pool.gpus) and len({turn.row for turn in turns}) == len(turns)
    return had


def most_that_can_be_packed(sharing):
    """The greatest part of its shares that every job can have, by an LP over all possible rounds."""
    jobs, shares = sharing.history.jobs, {key: s for key, s in sharing.shares().items() if s > 1e-3}
    program = LinearProgram()
    rows, time = {key: program.at_most(0) for key in shares}, program.at_most(1)
    for choice in product(*([None, *(key for key in shares if key[0] == (name,))] for name in jobs)):
        turns = list(filter(None, choice))
        used = Counter(at for (name,), at in turns for _ in range(jobs[name].gpus))
        if used <= Counter(sharing.pool.gpus):
            program.column([*((rows[key], -1) for key in turns), (time, 1)], [0])
    program.column([(rows[key], share) for key, share in shares.items()], [-1])
    return min(1, Highs.of(program, np.ravel(program.costs).astype(float)).relax().values[-1])


@pytest.mark.parametrize(
    ("sizes", "due"),
    [
        ([4, 1, 1, 1, 1], [0.2, 0.8, 0.8, 0.8, 0.8]),
        ([4, 2, 2, 1, 1], [0.2, 0.4, 0.4, 0.8, 0.8]),
        ([4, 4, 2, 2], [0.25, 0.25, 0.5, 0.5]),
        ([3, 2, 1, 1, 1, 1], [2 / 9, 1 / 3, 2 / 3, 2 / 3, 2 / 3, 2 / 3]),
    ],
)
def test_each_job_has_the_same_gpu_time(sizes, due):
    had = played(sharing_among(sizes))
    assert [had[(str(job),), "a"] for job in range(len(sizes))] == approx(due, abs=0.01)


def test_a_wide_job_keeps_a_small_share_while_others_come_and_go():
    """It is due a ninth of the time, and each change brings a solve within six rounds."""
    sharing, had = sharing_among([4, *[1] * 8]), 0
    for number in range(1, 31):
        had += played(sharing, 6)[("0",), "a"] / 30
        sharing.remove(str(number))
        sharing.admit(ActiveJob(str(number + 8), {"a": 1}))
    assert had == approx(1 / 9, abs=0.01)


def test_jobs_that_cannot_run_together_fall_short_alike():
    """Two jobs of three on four GPUs are given 0.8 and 0.4 of the time, and only one can run."""
    had = played(sharing_among([3, 3], Policy(lambda _: {((0,), 0): 0.8, ((1,), 0): 0.4})))
    assert [had[("0",), "a"], had[("1",), "a"]] == approx([0.8 / 1.2, 0.4 / 1.2], abs=0.01)


def test_a_newcomer_does_not_wait_behind_what_could_never_be_given():
    sharing = sharing_among([3, 3, 2])
    played(sharing, 1000)
    sharing.admit(ActiveJob("new", {"a": 1}, 3))
    assert played(sharing, 20)[("new",), "a"] > 0


def test_nobody_pays_later_for_gpus_that_were_spare():
    sharing = sharing_among(
        [1], Policy(lambda m: {((j,), 0): 0.5 for j in range(len(m.jobs))}, fills=True), 1
    )
    assert played(sharing)[("0",), "a"] == approx(1)
    sharing.admit(ActiveJob("new", {"a": 1}))
    assert played(sharing, 20)[("0",), "a"] == approx(0.5, abs=0.06)


def test_with_gpus_to_spare_a_job_stays_on_its_fastest_type():
    """The narrow job sets the level, which the wide one reaches with any mix of the types."""
    sharing = TimeSharing(find_policy("max_min_fairness_perf"), GpuPool({"slow": 8, "fast": 8}))
    sharing.admit(ActiveJob("narrow", {"slow": 1, "fast": 2}, 1))
    sharing.admit(ActiveJob("wide", {"slow": 1, "fast": 2}, 4))
    assert played(sharing) == approx({(("narrow",), "fast"): 1, (("wide",), "fast"): 1})
    assert sharing.shares()[("wide",), "slow"] > 0.1


@pytest.mark.parametrize("seed", range(40))
def test_no_job_gets_much_less_than_the_best_sequence_of_rounds_would_give_all(seed):
    draw = Random(seed)
    pool = {gpu_type: draw.choice([4, 4, 6, 8]) for gpu_type in "ab"[: draw.choice([1, 2, 2])]}
    policy = find_policy(draw.choice(["max_min_fairness", "max_min_fairness_perf"]))
    sharing = TimeSharing(policy, GpuPool(pool))
    for number, size in enumerate([1, 3, *draw.choices([1, 1, 2, 3, 4], k=draw.randint(2, 4))]):
        rates = {"a": 1, "b": draw.uniform(1, 3)}
        sharing.admit(ActiveJob(str(number), rates, size, weight=draw.choice([1, 1, 3])))
    had, shares, most = played(sharing), sharing.shares(), most_that_can_be_packed(sharing)
    for name, job in sharing.history.jobs.items():
        got, due = (sum(one.get(((name,), at), 0) * job.rates[at] for at in pool) for one in (had, shares))
        assert got >= 0.93 * most * due
