"""The figures of the speed table, for the closeknit that is on the path. `benchmarks.targets` runs this.

It uses only what older checkouts have too, so that it can measure them.
"""

import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median

import closeknit
from benchmarks import command
from closeknit import Plan, Round
from closeknit.models import Gang
from closeknit.models.steps import better
from closeknit.planning.generated import generate
from closeknit.solver.api import Solver
from closeknit.solver.process.supervisor import STARTUP, warm_up
from closeknit.state.transition import advance, apply

FAMILIES = ("planted", "nvl72", "busy", "islands", "tenants")
_NEXT_ROUNDS, _LOOP_ROUNDS, _MINUTES_APART = 11, 60, 5


def _timed(solve: Callable[..., Plan], *arguments: object) -> tuple[Plan, float]:
    started = time.perf_counter()
    return solve(*arguments), time.perf_counter() - started


def _by_family(seconds: list[float]) -> str:
    return f"{min(seconds):.2f} to {max(seconds):.2f} s"


def cold(folder: Path, seed: int) -> str:
    command.run("solve", str(folder / "busy-10k.json"), "--time-limit", "0", "-o", "json")  # compile it
    runs = [command.run("solve", str(folder / f"{family}-10k.json"), "-o", "json") for family in FAMILIES]
    searched = sum(json.loads(run.output)["status"] != "fallback" for run in runs)
    return f"{_by_family([run.seconds for run in runs])}; {searched} of {len(runs)} searched"


def greedy(folder: Path, seed: int) -> str:
    rounds = (closeknit.read(folder / f"{family}-100k.json") for family in FAMILIES)
    return _by_family([_timed(closeknit.solve, round, 0)[1] for round in rounds])


def limit(folder: Path, seed: int) -> str:
    rounds = (closeknit.read(folder / f"{family}-100k.json") for family in ("islands", "tenants"))
    return _by_family([_timed(closeknit.solve, round, 5)[1] for round in rounds])


def tiny(folder: Path, seed: int) -> str:
    plan, seconds = _timed(closeknit.solve, closeknit.read(folder / "tiny.json"), 5)
    return f"{seconds:.2f} s; {plan.status}"


def _arrivals(size: str, seed: int) -> Iterator[Gang]:
    for other in count(1000 * seed):
        gangs = (gang for gang in generate("tenants", size, other).gangs if not gang.placement)
        yield from (gang.replace(name=f"{gang.name}-{other}", waited=0) for gang in gangs)


def next_round(folder: Path, seed: int) -> str:
    """One to three gangs end, and as many arrive."""
    round, rng, arrivals = generate("tenants", "10k", seed), random.Random(seed), _arrivals("10k", seed)
    solver, rounds, seconds = Solver(round), [], []
    plan, first = _timed(solver.solve)

    def following(round: Round) -> Plan:
        solver.follow(round)
        return solver.solve()

    for _ in range(_NEXT_ROUNDS):
        round, few = apply(round, plan), rng.randint(1, 3)
        ended = rng.sample([gang.name for gang in round.gangs if gang.placement], few)
        staying = (gang for gang in round.gangs if gang.name not in ended)
        round = round.replace(gangs=(*staying, *(next(arrivals) for _ in range(few))))
        plan, taken = _timed(following, round)
        rounds.append((round, plan))
        seconds.append(taken)
    costs = [[closeknit.verify(one, it).costs for it in (plan, closeknit.solve(one))] for one, plan in rounds]
    worse, gains = (
        sum(better(anew, own) for own, anew in costs),
        sum(better(own, anew) for own, anew in costs),
    )
    verdict = f"{worse} worse and {gains} better of {len(costs)}"
    return f"median {median(seconds):.3f} s, {median(seconds) / first:.0%} of the first; {verdict}"


def looped(seed: int, solve: Callable[[Round], Plan]) -> dict[str, float]:
    """Each round is solved on its own, as the service does. Two gangs arrive in each."""
    round, arrivals = generate("tenants", "1k", seed), _arrivals("1k", seed)
    seconds, used, waiting, hops, preempted = [], 0, 0, 0, 0.0
    left: dict[str, int] = {}
    for _ in range(_LOOP_ROUNDS):
        plan, taken = _timed(solve, round)
        round = advance(apply(round, plan), 60 * _MINUTES_APART)
        running = [gang for gang in round.gangs if gang.placement]
        for gang in running:
            left[gang.name] = left.get(gang.name, random.Random(gang.name).randint(2, 24)) - 1
        seconds.append(taken)
        used += sum(len(pod.gpus) for gang in running for pod in gang.placement)
        waiting += len(round.gangs) - len(running)
        hops, preempted = hops + plan.score.excess_hops, preempted + plan.score.preempted_gpus
        staying = (gang for gang in round.gangs if left.get(gang.name, 1) > 0)
        round = round.replace(gangs=(*staying, next(arrivals), next(arrivals)))
    return {
        "median ms": 1000 * median(seconds),
        "GPU-hours run": used * _MINUTES_APART / 60,
        "hours waited": waiting * _MINUTES_APART / 60,
        "excess hops": hops,
        "GPUs preempted": preempted,
    }


def loop(folder: Path, seed: int) -> str:
    return ", ".join(f"{value:,.0f} {name}" for name, value in looped(seed, closeknit.solve).items())


ROWS = {"cold": cold, "greedy": greedy, "limit": limit, "tiny": tiny, "next": next_round, "loop": loop}

if __name__ == "__main__":
    row, folder, seed = sys.argv[1:]
    warm_up(STARTUP)
    closeknit.solve(generate("tenants", "tiny", 0), 0)
    print(ROWS[row](Path(folder), int(seed)))
