"""A round on the fast path must come out as the whole solver would have it."""

from random import Random

import pytest

from closeknit.models import Placement, Plan
from closeknit.models.steps import LAST
from closeknit.planning.replay import expected_ends, solver_scheduler
from closeknit.planning.replay.solver_scheduler import SolverScheduler
from closeknit.planning.replay.timers import Timers
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.state import RestartCosts
from tests.planning.replay.replays import trace
from tests.solver.rounds import cluster, round_of

COLUMNS = "estimate,movable,priority,preemptible,required,gpuShare,cpu"


class Doubting(SolverScheduler):
    def _fast_path(self, shown):
        found = super()._fast_path(shown)
        if found is not None:
            starts, solved = found.starts, self._solve(shown)
            placements = [Placement(gang=str(job), pods=pods) for job, pods in starts.items()]
            booked = {one.gang for one in found.reservations}
            lifted = [one.replace(nodes=()) for one in self._reservations if one.gang not in booked]
            ours, theirs = map(
                self._solver.verifier().verify,
                [Plan(placements=placements, reservations=[*lifted, *found.reservations]), solved],
            )
            assert ours.ok, ours.violations
            assert settled(ours) == settled(theirs), (starts, solved)
        return found


def settled(verdict):
    return {step: cost for step, cost in verdict.costs.items() if cost and step.stage != LAST}


def random_jobs(rng):
    """Only single pods move. A wider gang might move merely to lose its own hops, which takes a round."""
    arrival, ranked = 0, rng.random() < 0.5
    for number in range(40):
        replicas, gpus = rng.choice([(1, 1), (1, 1), (1, 2), (1, 4), (1, 8), (2, 4), (2, 8), (3, 8), (5, 8)])
        arrival, work = arrival + rng.choice([0, 40, 150, 300]), rng.randint(100, 2000)
        cells = [f"j{number}", arrival, work, replicas, gpus, rng.choice(["", work, 2 * work])]
        cells += [
            replicas == 1 and rng.random() < 0.5,
            ranked * rng.randint(0, 1),
            ranked and rng.random() < 0.3,
        ]
        cells += ["leaf" if replicas in (2, 3) and rng.random() < 0.3 else ""]
        cells += [0.5 if gpus == 1 and rng.random() < 0.3 else "", rng.choice(["", "", 24])]
        yield ",".join(map(str, cells))


@pytest.mark.proof
@pytest.mark.parametrize("seed", range(6))
def test_a_round_on_the_fast_path_is_valid_and_as_good_as_a_solved_one(seed, monkeypatch):
    monkeypatch.setattr(Timers, "throttles", lambda *_: False)
    monkeypatch.setattr(solver_scheduler, "REPLAN", 0)
    monkeypatch.setattr("closeknit.solver.probe.fast_path.WHEN_FULL", 0)
    monkeypatch.setattr(SolverScheduler, "_next_turn", lambda self: self._timers.next())
    monkeypatch.setattr(expected_ends, "STALE", 0)
    monkeypatch.setattr(expected_ends, "STALE_SHARE", 0)
    patience = 200 if seed % 3 == 0 else None
    round = round_of(
        cluster(3, 3, 2), effort=0, patience=patience, slowdown=0.2, starvation_after=700, min_runtime=100
    )
    replay = Replay(trace(round, " ".join(random_jobs(Random(seed))), COLUMNS), RestartCosts())
    scheduler = Doubting(round, replay, 0.1)
    assert all(record.end for record in replay.run(scheduler).records)
    assert scheduler.rounds - 3 > scheduler.solved_rounds > 0 and not scheduler.warnings
