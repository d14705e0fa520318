import signal
from collections import Counter

import pytest

from closeknit.planning.replay.assumptions import offered_gpus
from closeknit.planning.replay.baseline_scheduler import BaselineScheduler
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.simulation import PLACERS, Conditions, Simulation
from closeknit.planning.replay.solver_scheduler import SolverScheduler
from closeknit.planning.replay.synthetic import MIXES, synthesise
from closeknit.planning.replay.timers import THROTTLE
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.outages import FailureRate, random_outages
from closeknit.planning.timeline.state import RestartCosts
from closeknit.solver.construct.greedy import greedy
from closeknit.state.cluster.tree import Cluster
from tests.planning.replay.replays import replay, times
from tests.solver.rounds import cluster, round_of

every_placer = pytest.mark.parametrize("placer", PLACERS)

HOLES = "a,0,5000,1,8,{0} b,1,100,1,8,{0} c,2,5000,1,8,{0} wide,1000,1000,2,8,false"
"""On two leaves of two nodes, `wide` finds one node free in each."""


@every_placer
def test_a_job_waits_for_room_and_a_smaller_one_passes_it(placer):
    outcome = replay(cluster(2), "a,0,100,1,8,100 wide,10,50,2,8,50 b,20,30,1,8,30", "estimate", placer)
    assert times(outcome) == {"a": (0, 100), "wide": (100, 150), "b": (20, 50)}
    figures = outcome.figures
    assert figures.gpu_weighted_wait_hours == pytest.approx(16 * 90 / 32 / 3600)
    assert figures.utilization == pytest.approx((800 + 800 + 240) / (16 * 150))


@pytest.mark.parametrize(("slowdown", "end"), [(0.1, 2100), (0, 2000), ({"leaf": 0.5}, 2500)])
def test_a_spread_gang_runs_slower(slowdown, end):
    outcome = replay(
        cluster(2, 2), HOLES.format("true"), "movable", "best-fit", Conditions(slowdown=slowdown)
    )
    assert times(outcome)["wide"] == (1000, pytest.approx(end))
    assert outcome.figures.excess_hops == 2


def test_a_move_costs_the_start_up_and_the_work_since_the_last_checkpoint():
    ended = times(replay(cluster(2, 2), HOLES.format("true"), "movable"))
    assert ended["wide"] == (1000, 2000)
    assert (ended["a"][1], ended["c"][1]) in ((5000 + 1000 + 600, 5002), (5000, 5002 + 998 + 600))


def test_a_job_that_is_saved_as_it_moves_loses_no_work_and_keeps_the_gang_waiting():
    saving = Conditions(RestartCosts(checkpoint=60, startup=120))
    outcome = replay(cluster(2, 2), HOLES.format("true"), "movable", conditions=saving)
    ended = times(outcome)
    assert ended["wide"] == (1060, 2060) and ended["a"][1] + ended["c"][1] == 5000 + 5002 + 180
    assert (outcome.figures.excess_hops, outcome.figures.moved_gpus) == (0, 8)


def test_a_patient_gang_moves_another_as_soon_as_that_has_run_long_enough():
    outcome = replay(cluster(2, 2), HOLES.format("true"), "movable", patience=700, min_runtime=1200)
    assert times(outcome)["wide"][0] == 1200


def test_patience_ends_though_nothing_else_happens():
    outcome = replay(cluster(2, 2), HOLES.format("false"), "movable", patience=300)
    assert times(outcome)["wide"][0] == 1300 and outcome.figures.excess_hops == 2


def test_a_gang_that_backs_off_is_tried_again():
    """Three blips make rounds for `wide` while nothing may move yet."""
    jobs = HOLES.format("true") + " x,1010,1,1,0,false y,1020,1,1,0,false z,1030,1,1,0,false"
    outcome = replay(cluster(2, 2), jobs, "movable", patience=3000, min_runtime=1200, starvation_after=3000)
    assert 1200 <= times(outcome)["wide"][0] <= 1200 + THROTTLE and outcome.figures.excess_hops == 0


@pytest.mark.parametrize(("placer", "start"), [("solver", 150), ("slurm", 100), ("best-fit", 1050)])
def test_a_reservation_ends_the_starving_of_a_wide_gang(placer, start):
    stream = " ".join(f"s{n},{50 * n},100,1,8" for n in range(20))
    outcome = replay(cluster(2), f"{stream} wide,20,10,2,8", placer=placer, starvation_after=360)
    assert times(outcome)["wide"][0] == start


def test_only_a_job_that_ends_in_time_backfills_a_reservation():
    jobs = "a,0,1000,1,8,1000 wide,1,10,2,8,10 long,200,900,1,8,900 vague,210,9,1,8, short,220,500,1,8,500"
    started = times(replay(cluster(2), jobs, "estimate", starvation_after=100))
    assert [started[name][0] for name in ("short", "wide", "long", "vague")] == [220, 1000, 1010, 1010]


def test_a_preempted_job_loses_its_work_since_its_checkpoint():
    conditions = Conditions(RestartCosts(checkpoint=60, startup=20, checkpoint_every=300))
    jobs = "low,0,1000,1,8,0,true high,700,100,1,8,9,false"
    outcome = replay(cluster(1), jobs, "priority,preemptible", conditions=conditions)
    assert times(outcome) == {"low": (0, 800 + 20 + 400), "high": (700, 800)}


@every_placer
def test_a_queue_keeps_to_its_limit(placer):
    limited = cluster(4) | {"queues": [{"name": "q", "limit": 8}]}
    outcome = replay(limited, "a,0,100,1,8,q b,1,100,1,8,q c,2,100,1,8,", "queue", placer)
    assert times(outcome) == {"a": (0, 100), "b": (100, 200), "c": (2, 102)}


@every_placer
def test_a_job_that_would_not_end_before_maintenance_waits_it_out(placer):
    closing = cluster(1) | {"maintenance": [{"nodes": "l0n0", "startsIn": 100, "duration": 50}]}
    outcome = replay(closing, "long,0,200,1,8,200 short,1,20,1,8,20", "estimate", placer)
    assert times(outcome) == {"long": (150, 350), "short": (1, 21)}


@every_placer
def test_a_job_that_can_never_fit_is_reported_and_blocks_nobody(placer):
    outcome = replay(cluster(2, 2), "huge,0,9,5,8, tight,0,9,3,8,leaf a,5,9,4,8,", "required", placer)
    assert [refusal.job for refusal in outcome.figures.refused] == ["huge", "tight"]
    assert "leaf" in outcome.figures.refused[1].reason and times(outcome)["a"][0] == 5


@every_placer
def test_through_failures_every_job_ends_and_no_gpu_is_given_twice(placer):
    round = round_of(cluster(4, 4, 3, 5), effort=0, patience=600, starvation_after=7200)
    jobs = synthesise(round, MIXES["llm"], 80, load=1.0, seed=1)
    run = Replay(
        jobs, RestartCosts(), failures=random_outages(round, jobs, FailureRate(every=200_000), seed=1)
    )
    scheduler = (
        SolverScheduler(round, run, 0.1)
        if placer == "solver"
        else BaselineScheduler(BASELINES[placer], round, jobs, 0.1)
    )
    for state in run.turns(scheduler):
        held = Counter(
            (pod.node, gpu) for one in state.running.values() for pod in one.seat.pods for gpu in pod.gpus
        )
        assert set(held.values()) <= {1} and state.down.keys().isdisjoint(node for node, _ in held)
        assert len(held) == sum(jobs[job].gpus for job in state.running)
    records = run.state.records
    assert all(record.end for record in records) and any(record.restarts for record in records)


def test_the_solver_beats_best_fit_on_hops_and_repeats_itself():
    round = round_of(cluster(*[4] * 8), effort=0, patience=1200, starvation_after=28_800)
    simulation = Simulation(round, synthesise(round, MIXES["llm"], 150, load=0.85, seed=2), Conditions())
    ours, again, theirs = (simulation.run(placer).figures for placer in ("solver", "solver", "best-fit"))
    assert ours == again and ours.excess_hops < theirs.excess_hops / 2
    assert ours.solved_rounds < ours.rounds / 2


@pytest.mark.parametrize("mix", MIXES)
def test_a_synthetic_load_is_as_heavy_as_asked_and_fits_the_cluster(mix):
    round = round_of(cluster(16, 16))
    jobs = synthesise(round, MIXES[mix], 500, load=0.7, seed=0)
    assert offered_gpus(jobs) == pytest.approx(0.7 * 8 * len(Cluster(round).sites))
    assert max(job.gpus for job in jobs) <= 32


def test_nodes_fail_for_as_long_as_jobs_queue():
    """Twenty jobs of a day arrive at once on one node, which fails about daily."""
    batch, conditions = (
        " ".join(f"j{n},0,1d,1,8,1d" for n in range(20)),
        Conditions(failures=FailureRate(86_400)),
    )
    alone, with_a_late_one = (
        replay(cluster(1), batch + more, "estimate", "best-fit", conditions).figures.restarts
        for more in ("", " late,30d,1,1,1,1")
    )
    assert 10 < alone == with_a_late_one


def test_ctrl_c_in_the_middle_of_a_solve_ends_the_replay(monkeypatch):
    def pressed(problem, *rest):
        if len(problem.gangs) > 1:
            signal.raise_signal(signal.SIGINT)
        return greedy(problem, *rest)

    monkeypatch.setattr("closeknit.solver.session.greedy", pressed)
    with pytest.raises(KeyboardInterrupt):
        replay(cluster(2, 2), HOLES.format("true"), "movable")


def test_a_job_waits_for_a_leaf_only_if_the_solver_is_told_that_spreading_costs():
    jobs = "a,0,1500,1,8,1500 b,1,5,1,8,5 c,2,9000,1,8,9000 wide,1000,20000,2,8,20000"
    slowed = Conditions(slowdown=0.1)
    told, untold = (replay(cluster(2, 2), jobs, "estimate", conditions=slowed, slowdown=s) for s in (0.1, 0))
    assert times(told)["wide"] == (1500, 21_500) and times(untold)["wide"] == (1000, 23_000)
