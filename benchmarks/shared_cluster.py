"""The solver on `tenants`, beside its targets: `python -m benchmarks.shared_cluster`.

The search was tuned on seeds below 100. Solves are in a warm process, and each is verified.

Within these limits a large round gets only gains that cost no stage anything. A longer search also trades
later stages for earlier ones, so it may start fewer GPUs than greedy. `bounds.gpus` is loose while an early
step is open, since the optimal plan might preempt far more, and plans that do so start far more.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import closeknit
from closeknit.models.steps import Step, better
from closeknit.planning.generated import generate


class Run(NamedTuple):
    plan: closeknit.Plan
    greedy: closeknit.Plan
    is_better: bool


class Target(NamedTuple):
    gpus: int
    seconds: float
    seeds: Sequence[int]
    wanted: str
    measure: Callable[[list[Run]], tuple[str, bool]]


def _optimal(runs: list[Run]) -> tuple[str, bool]:
    proven = sum(run.plan.status == "optimal" for run in runs)
    return f"{proven} of {len(runs)} optimal", 5 * proven >= 4 * len(runs)


def _ratios(runs: list[Run]) -> tuple[float, float]:
    """Of the sums over the seeds."""
    ours, greedys = [run.plan.score for run in runs], [run.greedy.score for run in runs]
    gpus = sum(score.gpus for score in ours) / sum(score.gpus for score in greedys)
    return gpus, sum(score.excess_hops for score in ours) / max(1, sum(one.excess_hops for one in greedys))


def _against_greedy(runs: list[Run]) -> tuple[str, bool]:
    gpus, hops = _ratios(runs)
    return f"GPUs {gpus:.3f}, hops {hops:.2f}", gpus >= 1 and hops <= 0.85


def _strictly_better(runs: list[Run]) -> tuple[str, bool]:
    wins = sum(run.is_better for run in runs)
    return f"better on {wins} of {len(runs)}; {_against_greedy(runs)[0]}", wins == len(runs)


TARGETS = {
    "1k": Target(1_000, 10, range(101, 106), "4 of 5 optimal", _optimal),
    "10k": Target(10_000, 5, range(101, 106), "greedy's GPUs, 0.85 of its hops", _against_greedy),
    "100k": Target(100_000, 5, range(101, 104), "strictly better than greedy", _strictly_better),
}


def _costs(round: closeknit.Round, plan: closeknit.Plan) -> dict[Step, int]:
    verdict = closeknit.verify(round, plan)
    faults = [*verdict.violations, *verdict.warnings, *plan.warnings]
    if faults:
        raise SystemExit(f"faulty plan: {faults[0]}")
    return dict(verdict.costs)


def _run(size: str, seed: int) -> Run:
    round = generate("tenants", size, seed)
    greedy, plan = closeknit.solve(round, 0), closeknit.solve(round, TARGETS[size].seconds)
    ours, greedys = _costs(round, plan), _costs(round, greedy)
    step, least = greedy.bounds.open.step_and_cost() if greedy.bounds.open else (None, 0)
    if step and ours.get(step, 0) < least:
        raise SystemExit(f"the search passed greedy's bound on seed {seed}: {greedy.bounds.open}")
    return Run(plan, greedy, better(ours, greedys))


def _details(seed: int, run: Run) -> str:
    ours, greedys, bounds = run.plan.score, run.greedy.score, run.plan.bounds
    return (
        f"seed {seed}: {run.plan.status}, "
        f"GPUs {greedys.gpus} → {ours.gpus} "
        f"(at most {bounds.gpus}, or {bounds.gpus_without_more_preemption} with no more preemption), "
        f"hops {greedys.excess_hops} → {ours.excess_hops}, "
        f"preempted {greedys.preempted_gpus} → {ours.preempted_gpus}"
    )


def table(seeds: Sequence[int] | None = None, sizes: Iterable[str] = TARGETS, each: bool = False) -> None:
    closeknit.solve(generate("busy", "1k", 0))  # start the search's process
    print("| `tenants` | target | measured | met |\n|---|---|---|---|")
    for size in sizes:
        target = TARGETS[size]
        runs = {seed: _run(size, seed) for seed in seeds or target.seeds}
        measured, is_met = target.measure(list(runs.values()))
        label = f"{target.gpus:,} GPUs, {target.seconds} s"
        print(f"| {label} | {target.wanted} | {measured} | {'yes' if is_met else 'no'} |", flush=True)
        for seed, run in runs.items() if each else ():
            print(f"| | | {_details(seed, run)} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", default=list(TARGETS), choices=TARGETS)
    parser.add_argument("--seeds", nargs="+", type=int)
    parser.add_argument("--each", action="store_true", help="print every seed too")
    arguments = parser.parse_args()
    table(arguments.seeds, arguments.sizes, arguments.each)


if __name__ == "__main__":
    main()
