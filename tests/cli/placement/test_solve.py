import json

import pytest
import yaml

from tests.adapters.milp.solvers import highs

FILES = ("topology.conf", "jobs.yaml")
GREEDY = ("--time-limit", "0")


def test_a_plan_passes_verify(closeknit):
    done = closeknit("solve", *FILES, "-o", "json")
    plan = json.loads(done.stdout)
    assert done.returncode == 0
    assert (plan["score"]["gpus"], [one["gang"] for one in plan["unplaced"]]) == (90, ["too-wide"])
    assert closeknit("verify", *FILES, "-", stdin=done.stdout).returncode == 0


def test_the_default_output_is_for_a_person(closeknit):
    done = closeknit("solve", *FILES, *GREEDY)
    assert done.returncode == 0 and "\x1b" not in done.stdout
    assert "Starting: 3 gangs, 90 GPUs" in done.stdout and "Waiting: 1 gang, 40 GPUs" in done.stdout


def test_effort_gives_one_plan(closeknit):
    flags = ("--effort", 1, "--seed", 3, "-o")
    as_yaml, as_json = (closeknit("solve", *FILES, *flags, syntax).stdout for syntax in ("yaml", "json"))
    assert yaml.safe_load(as_yaml) == json.loads(as_json)


def test_a_hostfile_for_one_gang(closeknit):
    done = closeknit("solve", *FILES, *GREEDY, "-o", "hostfile", "--gang", "pretrain")
    comment, *hosts = done.stdout.splitlines()
    assert (comment, len(set(hosts))) == ("# gang pretrain", 8)
    assert all(host.startswith("gpu") and host.endswith(" slots=1") for host in hosts)


def test_a_waiting_gang_has_no_hosts_and_says_why(closeknit):
    done = closeknit("solve", *FILES, *GREEDY, "-o", "hostfile", "--gang", "too-wide")
    assert (done.returncode, done.stdout) == (3, "")
    assert "error: too-wide waits" in done.stderr


def test_an_empty_round_gives_a_plan(closeknit):
    done = closeknit("solve", "-", "-o", "json", stdin="{}")
    assert (done.returncode, json.loads(done.stdout)["placements"]) == (0, [])


def test_the_model_goes_out_and_a_solution_comes_back(closeknit, tmp_path):
    low, high = ({"name": name, "roles": [{"name": "w", "gpus": 8}]} for name in ("low", "high"))
    round = json.dumps({"nodes": [{"name": "n", "gpus": 8}], "gangs": [low, high | {"priority": 9}]})
    done = closeknit("solve", "-", *GREEDY, "--export-model", tmp_path / "m.mps", stdin=round)
    assert (done.returncode, done.stderr) == (0, "")
    done = closeknit("solve", "-", "--read-solution", highs(tmp_path / "m.mps"), "-o", "json", stdin=round)
    plan = json.loads(done.stdout)
    assert (plan["status"], [one["gang"] for one in plan["placements"]]) == ("feasible", ["high"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--time-limit", "soon"], '--time-limit: "soon" is not a duration'),
        (["--effort", "-1"], "--effort: must be between"),
        (["--gang", "pretrain"], "--gang: goes with -o hostfile"),
        (["--gang", "pretrian", "-o", "hostfile"], 'Did you mean "pretrain"?'),
        (["--solver", "abacus"], "abacus"),
        (["--export-model", "no/such/folder/m.lp", "--effort", "0"], "m.lp: cannot be written"),
        (["--export-model", "m.txt"], "must end in .mps or .lp"),
        (["--read-solution", "none.sol"], "none.sol: no such file"),
    ],
)
def test_bad_flags_exit_2(closeknit, flags, message):
    done = closeknit("solve", *FILES, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_bad_input_does_not_wait_for_a_solver_to_load(closeknit):
    done = closeknit("solve", "-", stdin="nods: []", python=["-X", "importtime"])
    assert done.returncode == 2 and "ortools" not in done.stderr
