import json

import pytest

FILES = ("topology.conf", "jobs.yaml")


def test_a_waiting_gang_gets_its_conflict_and_remedies(closeknit):
    done = closeknit("explain", *FILES, "--gang", "too-wide", "--time-limit", "0")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("too-wide waits\n") and "keep it in one spine, not one leaf" in done.stdout


def test_a_saved_plan_is_explained_as_json(closeknit):
    plan = closeknit("solve", *FILES, "--time-limit", "0", "-o", "json").stdout
    done = closeknit("explain", *FILES, "--gang", "pretrain", "--plan", "-", "-o", "json", stdin=plan)
    found = json.loads(done.stdout)
    assert (found["fate"], found["place"]["gpus"], found["place"]["leastHops"]) == ("started", 64, 16)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--gang", "pretrian"], '--gang: no gang "pretrian". Did you mean "pretrain"?'),
        (["--gang", "pretrain", "--time-limit", "soon"], "is not a duration"),
        (["--gang", "pretrain", "--time-limit", "1", "--plan", "p"], "which --plan replaces"),
        (["--gang", "pretrain", "--plan", "jobs.yaml"], "is a round, where a plan is expected"),
    ],
)
def test_bad_flags_exit_2(closeknit, flags, message):
    done = closeknit("explain", *FILES, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and done.stderr.count("\n") == 1
