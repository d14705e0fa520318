"""A user's policy runs as written, and what is stored of it never stands for an edited one."""

import sys

import numpy as np
import pytest

from closeknit import InputError, allocate, compare_policies
from closeknit.policies import Policy
from closeknit.policies.replay.run import Checkpointing, run
from closeknit.policies.replay.study import Study, runs_of

STUDY = {"jobs": 4, "load": "1000/h", "cluster": "1:0:0"}


def serving(position):
    return Policy(lambda model: {((position % len(model.jobs),), 0): 1.0}, steady=True)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Installed for editing. The policy takes its one number from a file beside it."""
    info = tmp_path / "mine-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[closeknit.policies]\nmine = my_policy:policy\n")
    (tmp_path / "my_number.py").write_text("FIRST = 0\n")
    (tmp_path / "my_policy.py").write_text(
        "from my_number import FIRST\nfrom closeknit.policies import Policy\n"
        "policy = Policy(lambda model: {((FIRST,), 0): 1.0}, steady=True)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    del sys.modules["my_policy"], sys.modules["my_number"]


def test_an_edited_policy_is_not_answered_from_the_sweeps_folder(tmp_path):
    def jobs(policy, **where):
        return compare_policies(policy={"mine": policy}, **STUDY, **where).jobs()

    assert jobs(serving(0), sweep_dir=tmp_path) != jobs(serving(-1), sweep_dir=tmp_path) == jobs(serving(-1))


def test_a_checkpoint_does_not_go_on_under_an_edited_policy(package):
    (setup,), file = runs_of(Study(policy="mine", **STUDY)).setups, package / "point.json"
    whole = run(setup, Checkpointing(file, 2))
    (package / "unrelated.py").write_text("pass\n")
    assert run(setup, Checkpointing(file, None)) == whole
    (package / "my_number.py").write_text("FIRST = 1\n")
    with pytest.raises(InputError, match="differs in its policy's code"):
        run(setup, Checkpointing(file, None))


def test_one_allocation_says_that_the_policy_may_miss_the_jobs_lengths(package):
    def warnings(**job):
        jobs = [{"throughput": {"a": 1}, **job}]
        return allocate({"policy": "mine", "cluster": {"a": 1}, "jobs": jobs}).warnings

    assert warnings() == ("mine sees a job that states no steps as one step long",)
    assert warnings(steps=5) == ()


def own(function, **how):
    return {"mine": Policy(function, **how)}


def ends(outcome):
    return [record.end for record in outcome.records]


def least_attained(model):
    done = [job.steps - job.steps_left for job in model.jobs]
    return {((done.index(min(done)),), 0): 1.0}


@pytest.mark.parametrize(
    ("stated", "first_end"), [({}, 19), ({"solve_every": 360}, 19), ({"solve_every": 1440}, 18)]
)
def test_least_attained_service_takes_turns_in_every_round(replay, stated, first_end):
    outcome = replay((3600,), (3600,), policy=own(least_attained), **stated)
    assert ends(outcome) == [first_end * 360, 20 * 360]


def test_a_round_that_is_a_little_short_counts_towards_the_next_solve(replay):
    """A GPU of `b` does 180 whole steps in a round of 361 s, which takes it 360 s."""
    study = {"cluster": "b=1", "time_per_iteration": 361, "solve_every": 361}
    figures = replay((1800,), (1800,), policy=own(least_attained), **study).figures
    assert figures.solves == figures.rounds == 20


def test_a_steady_policy_is_asked_as_soon_as_a_job_comes_or_goes_and_only_then(replay):
    outcome = replay((3600, 1), (360, 361), policy={"newest": serving(-1)})
    assert ends(outcome) == [3961, 721] and outcome.figures.solves == 3


@pytest.mark.parametrize(("fills", "second_end"), [(False, 1440), (True, 720)])
def test_spare_gpus_are_handed_out_only_on_request(replay, fills, second_end):
    oldest = own(lambda _: {((0,), 0): 1}, fills=fills)
    assert ends(replay((720,), (720,), policy=oldest, cluster="a=2")) == [720, second_end]


@pytest.mark.parametrize("steady", [False, True])
def test_a_share_is_a_limit_too(replay, steady):
    """It runs in every fourth round, from the first."""
    assert ends(replay((3600,), policy=own(lambda _: {((0,), 0): 0.25}, steady=steady))) == [37 * 360]


def test_shares_are_kept_although_the_policy_is_asked_in_every_round(replay):
    """Of the first 100 rounds the older job has 70, and the other then runs alone."""
    split = own(lambda model: {((0,), 0): 0.7, ((1,), 0): 0.3} if model.jobs[1:] else {((0,), 0): 1})
    assert ends(replay((70 * 360,), (50 * 360,), policy=split)) == [100 * 360, 120 * 360]


def test_a_policy_may_wait_for_the_night(replay):
    nightly = own(lambda model: {((0,), 0): 1} if model.now >= 20 * 3600 else {})
    assert ends(replay((360,), (360, 10**7), policy=nightly)) == [20 * 3600 + 360, 10**7 + 360]


def test_what_a_policy_does_to_its_model_changes_nothing(replay):
    def counting_down(model):
        model.capacity[0] -= 1
        model.pool.gpus["a"] -= 1
        model.jobs[0].steps_left = model.jobs[0].rates["a"] = 0
        model.memory = {"asked": model.memory.get("asked", 0) + 1}
        model.notes = [f"asked {model.memory['asked']}"]
        return {((np.int64(0),), np.int64(0)): np.float32(1)}

    outcome = replay((720,), policy=own(counting_down))
    assert ends(outcome) == [720] and outcome.warnings == ["mine: asked 1", "mine: asked 2"]


@pytest.mark.parametrize(
    ("function", "how", "cause"),
    [
        (lambda _: {}, {}, "it allocates nothing, so it runs none of the 2 jobs"),
        (lambda _: {}, {"steady": True}, "at 900 s: it allocates nothing"),
        (lambda _: {}, {"fills": True}, "mine never gave a job a share"),
        (lambda _: {((0,), 0): 1e-9}, {}, "it allocates nothing"),
        (
            lambda model: {((0,), 0): int(model.now < 360)},
            {},
            "not run the job that is left, .* 2,000 rounds",
        ),
    ],
)
def test_a_policy_that_leaves_jobs_unfinished_has_no_figures(replay, function, how, cause):
    with pytest.raises(InputError, match=cause):
        replay((360,), (360, 900), policy=own(function, **how))


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (None, "must be a dictionary like .*, not None"),
        (np.ones((2, 1)), "must be a dictionary"),
        ({0: 1}, "has the entry 0: 1, but it must be like"),
        ({(0, 0): 1}, "must be like"),
        ({((0,), "a"): 1}, "must be like"),
        ({((0.0,), 0): 1}, "must be like"),
        ({((), 0): 1}, "a row is one job, or two"),
        ({((0, 0), 0): 1}, "a row is one job, or two"),
        ({((-1,), 0): 1}, "the jobs are 0 to 1"),
        ({((2,), 0): 0}, "the jobs are 0 to 1"),
        ({((0,), 1): 1}, "the GPU types are 0 to 0"),
        *(
            ({((0,), 0): share}, "a number from 0 to 1")
            for share in ("1", None, -0.5, np.inf, np.nan, 10**999)
        ),
        ({((0,), 0): 1.5}, "gives job 0 more than all of the time: 1.5"),
        ({((0,), 0): 1, ((1,), 0): 0.5}, "uses more a GPUs than there are: 1.5 of 1"),
    ],
)
def test_a_wrong_answer_is_an_error_that_says_whose_and_when(replay, answer, fault):
    late = own(lambda model: answer if model.now else {((0,), 0): 1, ((1,), 0): -1e-12})
    with pytest.raises(InputError, match=f'^policy: "mine", at 360 s: its allocation .*{fault}'):
        replay((720,), (720,), policy=late)


def test_an_exception_is_put_at_the_policys_own_line(replay):
    with pytest.raises(
        InputError, match=r'test_own_policy.py:\d+: policy "mine", at 0 s: IndexError'
    ) as caught:
        replay((1,), policy=own(lambda model: model.jobs[1]))
    assert isinstance(caught.value.__cause__, IndexError)


def test_memory_that_would_come_back_changed_is_not_stored(tmp_path):
    forgetful = own(lambda model: model.memory.update(seen={0: 1}) or {((0,), 0): 1})
    (setup,) = runs_of(Study(policy=forgetful, **STUDY)).setups
    with pytest.raises(InputError, match="its memory cannot be stored"):
        run(setup, Checkpointing(tmp_path / "point.json", 2))
    assert not any(tmp_path.iterdir())
