import csv
import json
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from closeknit.models.defaults import TUNED
from closeknit.models.units import parse_duration

EXAMPLE = Path(__file__).parents[3] / "examples" / "replay"
CLUSTER = ("--cluster", EXAMPLE / "cluster.yaml")
TRACE = "name,arrival,duration,replicas,gpus\nlate,3600,3600,64,8\nearly,0,7200,32,8\nhuge,0,60,65,8\n"


def test_json_has_the_figures_and_names_what_never_fits(closeknit):
    done = closeknit("simulate", *CLUSTER, "--trace", "-", "-o", "json", stdin=TRACE)
    figures = json.loads(done.stdout)
    assert done.returncode == 0 and "1 job never finished: huge" in done.stderr
    wanted = {"avgJctHours": 2, "makespanHours": 3, "startedGpus": 768, "movedGpus": 0, "excessHops": 0}
    for run in figures, figures["compared"][0]:
        assert {name: run[name] for name in wanted} == wanted
        assert run["utilization"] == run["gpuWeightedWaitHours"] == pytest.approx(2 / 3)
    assert (figures["placer"], figures["compared"][0]["placer"]) == ("solver", "best-fit")


def test_the_example_sets_all_placers_side_by_side(closeknit):
    done = closeknit("simulate", *CLUSTER, "--trace", EXAMPLE / "jobs.csv", "--jobs", 40, "--placer", "all")
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"solver +best-fit +slurm +ip-sort +node-score", done.stdout)
    assert re.search(r"jobs finished( +40){5}", done.stdout) and "Assumed:" in done.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--trace", "-"], ":5: duration:"),
        (["--synthetic", "llm", "--placer", "bestfit"], 'Did you mean "best-fit"?'),
        (["--synthetic", "llm", "--slowdown", "rack=5%"], '--slowdown: no level "rack"'),
        ([], "give either --trace or --synthetic"),
    ],
)
def test_bad_input_exits_2(closeknit, flags, message):
    done = closeknit("simulate", *CLUSTER, *flags, stdin=TRACE + "odd,0,long,1,8\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_the_help_of_bind_states_the_tuned_defaults(closeknit):
    text = " ".join(closeknit("bind", "--help").stdout.split())
    for option in ("starvation_after", "min_runtime", "move_budget"):
        stated = re.search(rf"--{option.replace('_', '-')} .*?\[default: (\w+)", text)[1]
        assert parse_duration(stated) == getattr(TUNED, option)


def test_levels_name_the_network_of_a_dump(closeknit, tmp_path):
    status = {"allocatable": {"nvidia.com/gpu": "8"}}
    metadata = [{"name": name, "labels": {"row": name[0]}} for name in ("a1", "b1")]
    nodes = [{"apiVersion": "v1", "kind": "Node", "metadata": one, "status": status} for one in metadata]
    (dump := tmp_path / "nodes.json").write_text(json.dumps(nodes))
    trace = "name,arrival,duration,replicas,gpus\npair,0,60,2,8\n"
    runs = [
        closeknit("simulate", "-c", dump, "-t", "-", "-o", "json", "--patience", "0", *levels, stdin=trace)
        for levels in ([], ["--levels", "row"])
    ]
    assert [json.loads(run.stdout)["hops"] for run in runs] == [2, 4]


def test_a_recorded_trace_has_the_column_as_it_happened(closeknit):
    """The job waited 2 h, and the trace does not say where it ran."""
    sacct = "JobID|Submit|Start|Elapsed|AllocTRES\n7|2026-11-01T00:00|2026-11-01T02:00|01:00:00|gres/gpu=16"
    lines = closeknit("simulate", *CLUSTER, "-t", "-", stdin=sacct).stdout.splitlines()
    rows = {cells[0]: cells[1:] for line in lines if (cells := re.split(" {2,}", line.strip()))}
    assert rows["as it happened"][:2] == ["solver", "slurm"]
    assert rows["GPU-weighted wait"] == ["2.00 h", "0.00 h", "0.00 h"]
    assert rows["excess hops"] == ["not known", "0", "0"]
    assert any(line.startswith("The model of Slurm is 2.00 h off") for line in lines)


def test_a_sweep_of_an_own_placer_from_the_current_folder(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from closeknit.placers import best_fit\n"
        "print('loaded')\n"
        "def loud(job, room):\n    print(job.name)\n    return best_fit(job, room)\n"
        "def broken(job, room):\n    return 1 / 0\n"
    )

    def run(placers):
        flags = f"--synthetic llm --jobs 9 --seed 0-2 --load 60%,90% -o csv --processes 2 --placer {placers}"
        command = [sys.executable, "-P", "-m", "closeknit", "simulate", *CLUSTER, *flags.split()]
        return subprocess.run(
            [*command, "--jobs-csv", "jobs.csv"], cwd=tmp_path, capture_output=True, text=True
        )

    rows = list(csv.DictReader(run("mine:loud,best-fit").stdout.splitlines(), quoting=csv.QUOTE_NONNUMERIC))
    wanted = product([0.6, 0.9], [0, 1, 2], ["mine:loud", "best-fit"])
    assert [(row["load"], row["seed"], row["placer"]) for row in rows] == list(wanted)
    assert [row["avgJctHours"] for row in rows[::2]] == [row["avgJctHours"] for row in rows[1::2]]
    assert len((tmp_path / "jobs.csv").read_text().splitlines()) == 1 + 12 * 9
    failed = run("mine:broken")
    assert (failed.returncode, failed.stdout) == (2, "") and "Traceback" not in failed.stderr
    assert 'error: mine.py:7: placer "mine:broken", for job "job-1" at 0s: ZeroDivisionError' in failed.stderr
