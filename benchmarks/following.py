"""The next round of a live cluster beside a cold solve: `python -m benchmarks.following [FAMILY...]`.

Half of the backlog is placed first. Then by turns one more gang arrives, and one that runs leaves.
Evicted gangs leave for good.
"""

import random
import sys
import time
from collections.abc import Container
from statistics import mean, median

from closeknit import Plan, Round
from closeknit.models import Gang
from closeknit.planning.generated import generate
from closeknit.solver.api import Solver
from closeknit.state.transition import apply

_CHANGES = 20


def _timed(solver: Solver, round: Round) -> tuple[Plan, float]:
    started = time.perf_counter()
    solver.follow(round)
    return solver.solve(), time.perf_counter() - started


def _changed(round: Round, gone: Container[str], *submitted: Gang) -> Round:
    gangs = (*(gang for gang in round.gangs if gang.name not in gone), *submitted)
    return round.model_copy(update={"gangs": gangs})


def _measure(family: str) -> str:
    round, rng = generate(family, "10k", 1), random.Random(1)
    cold = _timed(Solver(round), round)[1]
    later = [gang for gang in round.gangs if not gang.placement][::2]
    round = _changed(round, {gang.name for gang in later})
    solver = Solver(round)
    plan, seconds, proven = solver.solve(), [], 0
    for turn in range(_CHANGES):
        round = _changed(apply(round, plan), {eviction.gang for eviction in plan.evictions})
        leaver = rng.choice([gang.name for gang in round.gangs if gang.placement])
        round = _changed(round, {leaver}) if turn % 2 else _changed(round, (), later.pop())
        plan, taken = _timed(solver, round)
        seconds.append(taken)
        proven += plan.status == "optimal"
    figures = (f"{value:.3f}" for value in (cold, median(seconds), mean(seconds)))
    return f"| {family} | {' | '.join(figures)} | {median(seconds) / cold:.0%} | {proven}/{_CHANGES} |"


def main() -> None:
    Solver(generate("busy", "1k", 0)).solve()  # load the solvers
    print("| round | cold s | next, median s | next, mean s | median of cold | optimal |")
    print("|---|--:|--:|--:|--:|--:|")
    for family in sys.argv[1:] or ["planted", "nvl72", "busy", "islands", "tenants"]:
        print(_measure(family), flush=True)


if __name__ == "__main__":
    main()
