"""A user's policy is asked afresh, and what is stored of it never stands for an edited one."""

import sys

import pytest

from closeknit import InputError, compare_policies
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


def test_a_policy_is_asked_as_jobs_progress_unless_it_is_steady():
    def asked(steady):
        times = []
        policy = Policy(lambda model: times.append(model.now) or {((0,), 0): 1.0}, steady=steady)
        compare_policies(policy={"mine": policy}, jobs=1, cluster="1:0:0", solve_every=0)
        return len(times)

    assert asked(steady=True) == 1 < asked(steady=False)


def test_a_policy_that_allocates_nothing_gets_no_credit_for_the_spare_gpus():
    with pytest.raises(InputError, match="policy: nothing never gave a job a share"):
        compare_policies(policy={"nothing": Policy(lambda model: {})}, **STUDY)
    late = Policy(lambda model: {((0,), 0): 1.0} if model.now else {})
    assert compare_policies(policy={"late": late}, **STUDY).figures()[0]["finishedJobs"] == 4
