"""`simulate --policy` and `allocate`, as a user runs them."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from closeknit.policies.allocation.reading import allocate_file
from closeknit.policies.replay.study import Study, runs_of

ROOT = Path(__file__).parents[3]
TRACE, TABLE = (ROOT / "fixtures" / "v1" / "policies" / name for name in ("jobs.trace", "throughputs.json"))
PLUGIN = """
from closeknit.policies import Policy
newest = Policy(lambda model: {((len(model.jobs) - 1,), 0): 1.0}, fills=False)
"""


def answer(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_gavels_command_line_with_every_flag_and_a_resume(closeknit, tmp_path):
    gavels = ["simulate", "--trace_file", TRACE, "--throughputs_file", TABLE, "--cluster_spec", "2:0:1"]
    gavels += ["--seed", "123", "--time_per_iteration", "120", "-s", "1", "-e", "7"]
    gavels += ["--num_gpus_per_server", "2:1:1", "--checkpoint_file", tmp_path / "point", "-o", "json"]
    whole = answer(closeknit(*gavels, "--checkpoint_threshold", "3", "--jobs-csv", tmp_path / "jobs.csv"))
    assert (whole["policy"], whole["placer"], whole["jobs"], whole["seed"]) == ("fifo", "solver", 6, 123)
    assert answer(closeknit(*gavels)) == whole
    rows = list(csv.DictReader((tmp_path / "jobs.csv").read_text().splitlines()))
    assert [row["job"] for row in rows] == list("123456")
    assert sum(float(row["jct"]) for row in rows) / 6 / 3600 == pytest.approx(whole["avgJctHours"])


def test_gavels_published_figures(closeknit, shared):
    trace = shared / "data" / "gavel" / "medium_test.trace"
    flags = ["-p", "fifo,max_min_fairness", "-c", "4:0:0", "--seed", "123", "--processes", "1"]
    table = " ".join(closeknit("simulate", "-t", trace, *flags).stdout.split())
    assert "mean JCT 6.77 h 8.54 h" in table and "makespan 14.91 h 12.42 h utilisation 81.2% 97.5%" in table


def test_it_runs_with_no_files_and_says_what_is_made_up(closeknit):
    result = closeknit("simulate", "--policy", "max_min_fairness_perf", "--jobs", "10")
    assert "10 synthetic jobs" in result.stdout and "throughputs are synthetic" in result.stdout


def test_gavels_table_is_found_beside_the_trace(closeknit, tmp_path):
    trace = shutil.copy(TRACE, tmp_path)
    assert "error: --throughputs-file: is needed" in closeknit("simulate", "-t", trace, "-c", "2:0:0").stderr
    shutil.copy(TABLE, tmp_path / "simulation_throughputs.json")
    assert answer(closeknit("simulate", "-t", trace, "-c", "2:0:0", "-o", "json"))["finishedJobs"] == 8


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seed", "9-1"], "error: --seed: must be a whole number"),
        (["--seed", "0-99999999999"], "more than the limit of 10,000 runs"),
        (["--checkpoint_threshold", "1"], "error: --checkpoint-threshold: needs a --checkpoint-file"),
        (["--jobs-csv", "no/such/jobs.csv"], "there is no such folder"),
        (["--patience", "1h"], "No such option: --patience"),
    ],
)
def test_bad_flags(closeknit, flags, message):
    result = closeknit("simulate", "-p", "fifo", *flags)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_a_flag_for_sweeps_does_not_turn_placers_into_a_policy(closeknit):
    flags = ["--synthetic", "llm", "--jobs", "2", "--processes", "1", "-o", "json"]
    assert "policy" not in answer(closeknit("simulate", "-c", ROOT / "examples/replay/cluster.yaml", *flags))


def test_every_placer_takes_a_job_of_more_gpus_than_there_are_nodes(closeknit):
    """ip-sort puts one pod on a node, so such a job needs pods of several GPUs."""
    flags = ["--jobs", "20", "--synthetic", "multi", "--num-gpus-per-server", "4", "--placer", "all"]
    first = answer(closeknit("simulate", "-p", "fifo", *flags, "-o", "json"))
    assert [run["finishedJobs"] for run in (first, *first["compared"])] == [20] * 5


def test_help_has_the_flags_of_both_kinds_of_replay(closeknit):
    text = closeknit("simulate", "--help").stdout
    assert "--slowdown" in text and "--gavel-compatible" in text


def interrupted_sweep(folder, ready, **variables):
    command = [sys.executable, "-m", "closeknit", "simulate", "-p", "fifo", "--jobs", "20", "--seed", "0-999"]
    command += ["--processes", "2", "--sweep-dir", folder, "-o", "csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as sweep:
        while not ready() and sweep.poll() is None:
            time.sleep(0.02)
        os.killpg(sweep.pid, signal.SIGINT)
        out, err = sweep.communicate(timeout=120)
    assert sweep.returncode == 130 and "Traceback" not in err and "The same command goes on" in err
    return out


def test_ctrl_c_keeps_the_finished_runs(tmp_path):
    out = interrupted_sweep(tmp_path, lambda: len(list(tmp_path.glob("run-*"))) >= 2)
    assert 1 <= len(out.splitlines()) - 1 <= len(list(tmp_path.glob("run-*"))) < 1000


def test_ctrl_c_while_a_worker_starts_gives_no_traceback(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "if '--multiprocessing-fork' in sys.orig_argv:\n"
        f"    open({str(tmp_path / 'starting')!r}, 'w').close()\n"
        "    time.sleep(1)\n"
    )
    interrupted_sweep(tmp_path, (tmp_path / "starting").exists, PYTHONPATH=str(tmp_path))


def test_a_policy_from_another_package(closeknit, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text(
        "[closeknit.policies]\nnewest = mine:newest\n"
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    flags = ["-t", TRACE, "--throughputs_file", TABLE, "-c", "2:0:0", "-p", "newest", "-o", "json"]
    assert answer(closeknit("allocate", *flags, env=env))["allocation"] == [
        {"jobs": ["7"], "shares": {"v100": 1}}
    ]
    swept = answer(closeknit("simulate", *flags, "--seed", "1,2", "--processes", "2", env=env))
    assert swept["finishedJobs"] == swept["compared"][0]["finishedJobs"] == 8


def test_allocate_takes_its_cluster_from_a_file(closeknit):
    examples = ROOT / "examples" / "policies"
    flags = ["-c", examples / "cluster.yaml", "-p", "fifo_perf", "-o", "json"]
    assert answer(closeknit("allocate", examples / "jobs.yaml", *flags))["gpusUsed"] == {"h100": 5, "a100": 0}


@pytest.mark.parametrize(
    ("job", "flags", "message"),
    [
        ("{gpus: 2, throughput: {a: 1}}", [], "<stdin>:4: jobs[1]: needs 2 GPUs of one type"),
        ("{throughput: {a: 1}}", ["-p", "srtf"], "<stdin>:4: jobs[1].steps: is required by srtf"),
        ("{throughput: {a: 1}}", ["-p", "best"], '--policy: no policy "best"'),
    ],
)
def test_allocate_names_the_fault(closeknit, job, flags, message):
    text = f"cluster: {{a: 1}}\njobs:\n- {{throughput: {{a: 1}}, steps: 5}}\n- {job}\n"
    result = closeknit("allocate", "-", *flags, stdin=text)
    assert result.returncode == 2 and result.stderr.startswith(f"error: {message}")


def test_allocate_keeps_the_slos_of_a_trace(tmp_path):
    """The job with the cheaper steps would get the GPU. The other is due in four times its run time."""
    table = tmp_path / "rates.json"
    table.write_text(json.dumps({"v100": {"('fast', 1)": {"null": 10}, "('slow', 1)": {"null": 1}}}))
    trace = "".join(
        f"{kind}\tc\td\t-n\t0\t1000\t1\t1\t{slo}\t0\n" for kind, slo in [("fast", -1), ("slow", 4)]
    )
    stated = {"cluster": "1:0:0", "policy": "max_sum_throughput_normalized_by_cost_perf_SLOs"}
    found = allocate_file("t", trace.encode(), stated, table)
    assert [job.time for job in found.jobs] == pytest.approx([0.75, 0.25], abs=1e-3)


def test_the_table_beside_a_trace_goes_before_the_synthetic_one(tmp_path):
    line = (ROOT / "examples/policies/synthetic.trace").read_text().splitlines()[-1].split("\t")
    (tmp_path / "t").write_text("\t".join(line) + "\n")
    rates = {"v100": {repr((line[0], int(line[6]))): {"null": 1}}}
    assert "throughputs" in runs_of(Study(trace=tmp_path / "t", cluster="8:0:0")).synthetic
    (tmp_path / "simulation_throughputs.json").write_text(json.dumps(rates))
    assert not runs_of(Study(trace=tmp_path / "t", cluster="8:0:0")).synthetic
