"""`closeknit.simulate` over seeds and loads."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
import pytest

import closeknit
from closeknit import InputError
from closeknit.placers import best_fit
from closeknit.planning.replay.simulation import ReplayResult, Simulation
from closeknit.planning.sweep.stored import restore

ROOT = Path(__file__).parents[2]
CLUSTER, TRACE = (ROOT / "examples" / "replay" / name for name in ("cluster.yaml", "jobs.csv"))
SWEEP = {"synthetic": "llm", "jobs": 12, "seed": range(3), "load": [0.6, "90%"]}
SCRIPT = f"""
import closeknit, distributed, sys, helper

def drawn(job, room):
    return room.random.sample(helper.places(room), job.pods)

def rows(**workers):
    placers = [drawn, lambda job, room: helper.places(room)[: job.pods]]
    return closeknit.simulate({str(CLUSTER)!r}, placer=placers, **{SWEEP!r}, **workers).jobs()

print(rows() == rows(processes=2) == rows(dask=sys.argv[1]))
"""
HELPER = (
    "def places(room):\n    return [node for node, slots in enumerate(room.slots) for _ in range(slots)]\n"
)


@pytest.fixture(scope="module")
def swept():
    return closeknit.simulate(CLUSTER, placer=["ip-sort", best_fit], **SWEEP)


def test_a_run_of_a_sweep_is_the_run_alone(swept):
    alone = closeknit.simulate(CLUSTER, placer="ip-sort", **SWEEP | {"seed": 2, "load": 0.9}).jobs()
    assert alone == [
        job for job in swept.jobs() if (job["placer"], job["load"], job["seed"]) == ("ip-sort", 0.9, 2)
    ]
    assert len({(row["placer"], row["load"], row["seed"]) for row in swept.figures()}) == 12


def test_numbers_are_numbers_for_pandas(swept):
    figures, jobs = pd.DataFrame(swept.figures()).dropna(axis=1, how="all"), pd.DataFrame(swept.jobs())
    assert list(figures.select_dtypes(exclude="number")) == ["placer"]
    assert list(jobs.select_dtypes(exclude="number")) == ["placer", "job", "refusal"]
    keys = ["placer", "load", "seed"]
    assert (jobs.groupby(keys).jct.mean() / 3600).to_dict() == pytest.approx(
        figures.set_index(keys).avgJctHours.to_dict()
    )


def test_the_spread_over_seeds_is_in_every_form(swept):
    rows = [row for row in swept.figures() if (row["placer"], row["load"]) == ("best_fit", 0.9)]
    jcts = [row["avgJctHours"] for row in rows]
    mean, std = fmean(jcts), stdev(jcts)
    spread = {
        "placer": "best_fit",
        "load": 0.9,
        "figure": "avgJctHours",
        "seeds": 3,
        "mean": mean,
        "std": std,
    }
    assert std and spread | {"min": min(jcts), "max": max(jcts)} in swept.spread()
    assert json.loads(swept.json())["spread"] == swept.spread()
    assert {(row["avgJctHoursMean"], row["avgJctHoursStd"]) for row in rows} == {(mean, std)}
    assert f"{mean:.2f} h ± {std:.2f}" in str(swept).split("At 90% load")[1]


def test_seeds_that_change_nothing_are_not_passed_off_as_evidence(swept):
    same = closeknit.simulate(CLUSTER, trace=TRACE, jobs=5, placer="best-fit", seed="0-1")
    assert "The seeds change nothing" in str(same) and "The seeds change nothing" not in str(swept)


def test_the_functions_of_a_script_run_on_processes_and_on_dask(tmp_path):
    """The script has no guard for `__main__`, and Dask's worker cannot import the module beside it."""
    distributed = pytest.importorskip("distributed")
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "helper.py").write_text(HELPER)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as workers:
        command = [sys.executable, tmp_path / "script.py", workers.scheduler_address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert (done.stdout, workers.scheduler.n_tasks) == ("True\n", 12), done.stderr


def test_a_function_that_cannot_travel_is_an_error():
    lock = threading.Lock()
    with pytest.raises(InputError, match="processes: your function cannot be sent to another process"):
        closeknit.simulate(CLUSTER, placer=lambda job, room: lock and None, processes=2, **SWEEP)


def test_after_ctrl_c_a_sweep_resumes_and_an_own_placer_runs_again(swept, tmp_path, monkeypatch):
    ran, run = [], Simulation.run

    def counted(self, placer, progress):
        ran.append(getattr(placer, "name", placer))
        if len(ran) == 4:
            raise KeyboardInterrupt
        return run(self, placer, progress)

    def figures(**other):
        return closeknit.simulate(
            CLUSTER, placer=["ip-sort", best_fit], sweep_dir=tmp_path, **SWEEP | other
        ).figures()

    monkeypatch.setattr(Simulation, "run", counted)
    assert [(row["placer"], row["seed"]) for row in figures()] == [("ip-sort", 0), ("best_fit", 0)]
    assert figures() == swept.figures()
    assert (ran[4:].count("ip-sort"), ran[4:].count("best_fit")) == (4, 6)
    figures(seed=0, load=0.6, slowdown=0.5)
    assert ran[14:] == ["ip-sort", "best_fit"]


def test_the_frozen_run_opens():
    stored = restore(ROOT / "fixtures" / "v1" / "placer-run.json", ReplayResult, "run")
    assert (stored.figures.placer, [one.end for one in stored.records]) == ("best-fit", [3748, 12668])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"seed": range(10**12)}, "more than the limit of 10,000 runs"),
        ({"seed": [1.5]}, "seed"),
        ({"load": 85}, "load: must be a share"),
        ({"placer": []}, "placer: names no placer"),
        ({"estimates": "good"}, "estimates: must be one of exact, wrong, none"),
        ({"patience": "soon"}, 'patience: "soon" is not a duration'),
    ],
)
def test_a_fault_names_its_keyword(flags, message):
    with pytest.raises(InputError, match=message):
        closeknit.simulate(CLUSTER, **SWEEP | flags)


def test_no_figure_is_cut_on_a_narrow_screen(swept, monkeypatch):
    def cells():
        tables = str(swept).split("At a load of")[0]
        return sorted(re.findall(r"[\d.,]+(?: h|%)? ± [\d.,]+", tables)), max(map(len, tables.splitlines()))

    monkeypatch.setenv("COLUMNS", "200")
    whole, width = cells()
    monkeypatch.setenv("COLUMNS", "50")
    assert whole and cells()[0] == whole and cells()[1] <= 50 < width
