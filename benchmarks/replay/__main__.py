"""The solver against best fit with backfill, on seeds not used in tuning: `python -m benchmarks.replay`."""

import argparse
from collections import Counter
from functools import cache

from benchmarks.replay import ratios, settings
from closeknit.planning.replay.assumptions import with_movable
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.simulation import SOLVER, Conditions, PlacerFigures, Simulation

PARTS = ("defaults", "assumptions", "baselines")
_spent: Counter[str] = Counter()


@cache
def replayed(name: str, count: int, seed: int, placer: str, movable: bool, slows: bool) -> PlacerFigures:
    jobs = with_movable(settings.jobs(name, count, seed), movable)
    conditions = Conditions() if slows else Conditions(slowdown=0)
    outcome = Simulation(settings.cluster(name), jobs, conditions).run(placer)
    figures = outcome.figures
    if outcome.warnings or figures.refused:
        raise SystemExit(f"{name}, seed {seed}, {placer}: {[*outcome.warnings, *figures.refused][0]}")
    _spent.update(
        seconds=round(outcome.cpu_seconds),
        rounds=figures.rounds or 0,
        solved=figures.solved_rounds or 0,
        improved=figures.improved_rounds or 0,
    )
    return figures


def _pair(
    name: str, count: int, seed: int, placer: str = SOLVER, movable: bool = True, slows: bool = True
) -> tuple[PlacerFigures, PlacerFigures]:
    """No baseline moves a gang."""
    ours = replayed(name, count, seed, placer, movable, slows)
    return ours, replayed(name, count, seed, "best-fit", True, slows)


def _defaults(clusters: list[str], count: int, seeds: list[int]) -> None:
    print(ratios.header("cluster", "seed"))
    for name in clusters:
        pairs = []
        for seed in seeds:
            pairs.append(_pair(name, count, seed))
            print(ratios.row([name, seed], pairs[-1:]), flush=True)
        print(ratios.row([f"**{name}**", "**all**"], pairs))
        print(ratios.absolute(["best fit itself", "mean"], [theirs for _, theirs in pairs]))


def _assumptions(clusters: list[str], count: int, seeds: list[int]) -> None:
    print(ratios.header("cluster", "without"))
    for name in clusters:
        print(ratios.row([name, "moves"], [_pair(name, count, seeds[0], movable=False)]), flush=True)
        print(ratios.row([name, "slowdown"], [_pair(name, count, seeds[0], slows=False)]), flush=True)


def _baselines(clusters: list[str], count: int, seeds: list[int]) -> None:
    print(ratios.header("cluster", "placer"))
    for name in clusters:
        for placer in list(BASELINES)[1:]:
            print(ratios.row([name, placer], [_pair(name, count, seeds[0], placer)]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", nargs="+", choices=settings.CLUSTERS, default=settings.available())
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3], help="later parts use the first")
    parser.add_argument("--jobs", type=int, default=4000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for part, table in zip(PARTS, (_defaults, _assumptions, _baselines), strict=True):
        if part in arguments.parts:
            _spent.clear()
            table(arguments.clusters, arguments.jobs, arguments.seeds)
            counts = "{rounds:,} rounds, {solved:,} solved, {improved:,} improved on greedy, {seconds} CPU s"
            print(f"\n{counts.format_map(_spent)}\n", flush=True)


if __name__ == "__main__":
    main()
