"""The model of Slurm. A job is `name,arrival,duration,replicas,gpus,estimate`."""

from random import Random

import pytest

from closeknit.planning.replay.baselines.backfill import Backfill
from tests.planning.replay.replays import replay, times
from tests.solver.rounds import cluster


def starts(nodes, jobs, **options):
    return {
        name: span[0] for name, span in times(replay(nodes, jobs, "estimate", "slurm", **options)).items()
    }


def test_no_job_delays_any_that_is_ahead_of_it():
    """`long` would delay only `second`, which needs the idle node that `first` does not."""
    jobs = "a,0,100,3,8,100 first,1,100,3,8,100 second,2,100,4,8,100 long,3,250,1,8,250 short,4,150,1,8,150"
    assert starts(cluster(4), jobs) == {"a": 0, "first": 100, "second": 200, "long": 300, "short": 4}


def test_nothing_is_reserved_beyond_the_window():
    jobs = "a,0,100,1,8,100 wide,1,10,2,8,10 long,2,500,1,8,500"
    assert starts(cluster(2), jobs)["wide"] == 100
    assert starts(cluster(2), jobs, backfill_window=50)["wide"] == 502


def test_it_goes_by_the_estimates_and_not_by_the_truth():
    jobs = "a,0,100,1,8,1000 wide,1,10,2,8,10 long,2,500,1,8,500"
    assert starts(cluster(2), jobs) == {"a": 0, "wide": 502, "long": 2}


def test_a_part_of_a_node_is_reserved_for_when_enough_of_it_is_free():
    jobs = "a,0,100,1,3,100 b,0,900,1,3,900 five,1,10,1,5,10 long,2,500,1,2,500 short,3,50,1,2,50"
    assert starts(cluster(1), jobs) == {"a": 0, "b": 0, "five": 100, "long": 110, "short": 3}


@pytest.mark.parametrize("seed", range(5))
def test_planning_lazily_starts_the_same_jobs_as_planning_every_job_in_every_cycle(seed, monkeypatch):
    rng = Random(seed)
    shapes = ["1,1", "1,4", "1,8", "2,8", "3,8", "6,8"]
    runs = [rng.randint(20, 400) for _ in range(60)]
    jobs = " ".join(
        f"j{n},{n * 17},{run},{rng.choice(shapes)},{run * rng.choice([2, 3])}" for n, run in enumerate(runs)
    )
    chosen = Backfill._chosen
    monkeypatch.setattr(Backfill, "_chosen", lambda self, want, nodes, _: chosen(self, want, nodes, 0))
    lazily = starts(cluster(4, 4), jobs)

    def every_job(self, run):
        now = run.state.now
        self._forget_plan(now)
        for turn in list(self._queue):
            self._soonest.clear()
            if not self._start(run, self._queue.index(turn), self._open_now(self._kinds[turn[1]], now)):
                self._plan(turn[1], now)

    monkeypatch.setattr(Backfill, "_cycle", every_job)
    assert starts(cluster(4, 4), jobs) == lazily
