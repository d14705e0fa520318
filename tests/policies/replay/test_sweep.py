import multiprocessing
import socket

import pytest

from closeknit import InputError
from closeknit.planning.sweep import workers
from closeknit.policies.replay.study import Study, runs_of
from closeknit.policies.replay.sweep import sweep

STUDY = {"policy": ["fifo", "max_min_fairness_perf"], "jobs": 6, "seed": [1, 2], "load": ["50%", "9/h"]}


@pytest.fixture(scope="module")
def setups():
    return runs_of(Study(**STUDY)).setups


@pytest.fixture(scope="module")
def here(setups):
    return sweep(setups)


def test_there_is_a_run_for_each_policy_load_and_seed(here):
    assert len({(one.figures.policy, one.figures.load, one.figures.seed) for one in here}) == 8
    assert len({one.figures.avg_jct_hours for one in here}) == 8


def test_local_processes_give_the_same_and_leave_none_behind(setups, here):
    before = multiprocessing.active_children()
    assert sweep(setups, processes=2) == here
    assert multiprocessing.active_children() == before


def test_dask_workers_give_the_same(setups, here):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        assert sweep(setups, dask=cluster.scheduler_address) == here
        assert cluster.scheduler.n_tasks == len(setups)


def test_an_address_where_nothing_answers_is_an_error(setups, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours, pytest.raises(InputError, match="no Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))
        sweep(setups, dask=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_an_interrupted_sweep_runs_only_what_is_left(setups, here, tmp_path):
    def interrupt(done, *_):
        if done == 3:
            raise KeyboardInterrupt

    assert sweep(setups, folder=tmp_path, progress=interrupt) == [*here[:3], *[None] * 5]
    next(tmp_path.iterdir()).write_text("{")
    counts = []
    with pytest.warns(UserWarning, match="It is run again"):
        assert sweep(setups, folder=tmp_path, progress=lambda done, *_: counts.append(done)) == here
    assert counts == [2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("change", [{"jobs": 5}, {"cluster": "h100=9"}, {"window_end": 3}, {"slo": 2}])
def test_a_stored_run_is_not_taken_for_one_with_other_inputs(setups, change, tmp_path):
    sweep(setups[:1], folder=tmp_path)
    sweep(runs_of(Study(**STUDY | change)).setups[:1], folder=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
