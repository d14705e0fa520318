"""The solver against best fit with backfill, on seeds not used in tuning: `python -m benchmarks.replay`."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

from benchmarks.replay import ratios, settings
from closeknit.planning.replay.assumptions import with_estimates, with_movable
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.simulation import SOLVER, Conditions, PlacerFigures, Simulation
from closeknit.planning.timeline.state import RestartCosts
from closeknit.solver.construct.ahead import booker

_TARGETS = {0.1: "0.3 | 0.7 | 0.6 | 0.98", 0.03: "0.75 | 1.05 | 0.8 | 1.0", 0: "1.0 | 1.0 | 0.8 | 1.0"}
_JOBS = {"llm": 4000, "kalos": 12_000}
"""Ten days of the first mix on `fat-tree`. Most jobs of the second are tiny."""
_PAIRS = booker.PAIRS


@dataclass(frozen=True)
class Setting:
    cluster: str = "fat-tree"
    mix: str = "llm"
    placer: str = SOLVER
    slowdown: float | None = 0.1
    told: float | None = None
    """By default, the truth."""
    movable: bool = False
    is_saved: bool = False
    """A job that moves is saved in a minute, and starts in two."""
    estimated: bool = True
    in_pairs: bool = True

    def of_best_fit(self) -> "Setting":
        return Setting(self.cluster, self.mix, "best-fit", self.slowdown)


def replayed(setting: Setting, seed: int, share: float) -> PlacerFigures:
    booker.PAIRS = _PAIRS * setting.in_pairs
    jobs = settings.jobs(setting.cluster, round(share * _JOBS[setting.mix]), seed, setting.mix)
    jobs = with_movable(jobs if setting.estimated else with_estimates(jobs, "none", seed), setting.movable)
    told = setting.slowdown if setting.told is None else setting.told
    restarts = RestartCosts(60, 120) if setting.is_saved else RestartCosts()
    cluster = settings.cluster(setting.cluster).with_options(slowdown=told)
    result = Simulation(cluster, jobs, Conditions(restarts, slowdown=setting.slowdown)).run(setting.placer)
    if faults := [*result.warnings, *result.figures.refused]:
        raise RuntimeError(f"{setting}, seed {seed}: {faults[0]}")
    return result.figures


Rows = Iterator[tuple[Sequence[str], Setting | str]]
"""Labels, and a setting or the cells that stand in its place."""


def _targets() -> Rows:
    for slowdown, target in _TARGETS.items():
        yield [f"{100 * slowdown:g} %", "target"], target
        yield from ((["", mix], Setting(mix=mix, slowdown=slowdown)) for mix in _JOBS)


def _assumptions() -> Rows:
    yield ["fat-tree", "the default slowdown"], Setting(slowdown=None)
    yield ["fat-tree", "told 10 %, truly 0"], Setting(slowdown=0, told=0.1)
    yield ["fat-tree", "told 0, truly 10 %"], Setting(told=0)
    yield ["fat-tree", "no estimates"], Setting(estimated=False)
    yield ["fat-tree", "no change of places"], Setting(in_pairs=False)
    yield from (([name, "10 %"], Setting(name)) for name in settings.available()[1:])


def _moves() -> Rows:
    for name in settings.available():
        yield [name, "lose work"], Setting(name, movable=True)
        yield [name, "are saved"], Setting(name, movable=True, is_saved=True)


def _baselines() -> Rows:
    yield from ((["fat-tree", placer], Setting(placer=placer)) for placer in list(BASELINES)[1:])
    yield from (([name, "slurm"], Setting(name, placer="slurm")) for name in settings.available()[1:])


PARTS = {
    "targets": (("slowdown a level", "mix"), _targets),
    "assumptions": (("cluster", "with"), _assumptions),
    "moves": (("cluster", "jobs that move"), _moves),
    "baselines": (("cluster", "placer"), _baselines),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["targets"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--share", type=float, default=1, help="of each trace's jobs")
    parser.add_argument("--processes", type=int, help="by default, one for each core")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.processes) as pool:

        @cache
        def runs(setting: Setting) -> list[Future[PlacerFigures]]:
            return [pool.submit(replayed, setting, seed, arguments.share) for seed in arguments.seeds]

        for labels, rows in (PARTS[part] for part in arguments.parts):
            for setting in (one for _, one in rows() if isinstance(one, Setting)):
                runs(setting)
                runs(setting.of_best_fit())
            print(ratios.header(*labels))
            for cells, one in rows():
                if isinstance(one, str):
                    print(f"| {' | '.join(cells)} | {one} | |")
                    continue
                pairs = zip(runs(one), runs(one.of_best_fit()), strict=True)
                print(
                    ratios.row(cells, [(ours.result(), theirs.result()) for ours, theirs in pairs]),
                    flush=True,
                )
            print()


if __name__ == "__main__":
    main()
