"""Quality against the time limit, on one core and on two, on Linux: `python -m benchmarks.limits F.png`."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import mean

from matplotlib.figure import Figure

import closeknit
from closeknit.planning.generated import generate

LIMITS = (0, 0.15, 0.25, 0.5, 1, 2)
SEEDS = (1, 2, 3)
PANELS = {"nvl72": "gpus", "busy": "excess_hops", "islands": "locality"}
WORDS = {"gpus": "GPUs started", "excess_hops": "excess hops", "locality": "locality points"}


def _curves(cores: int) -> dict[str, list[float]]:
    """In a new process, so that the solver's child is held to the same cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    closeknit.solve(generate("busy", "1k", 0))  # load the solvers
    curves = {}
    for family, measure in PANELS.items():
        rounds = [generate(family, "10k", seed) for seed in SEEDS]
        curves[family] = [
            mean(getattr(closeknit.solve(round, limit).score, measure) for round in rounds)
            for limit in LIMITS
        ]
    return curves


def main() -> None:
    results = {}
    for cores in (1, 2):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[cores] = pool.submit(_curves, cores).result()
    figure = Figure(figsize=(10, 3), layout="constrained")
    print(f"| round | cores | {' | '.join(f'{limit} s' for limit in LIMITS)} |")
    print("|---|" + "--:|" * (len(LIMITS) + 1))
    for axes, (family, measure) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for cores, style, label in ((2, "o-", "two cores"), (1, "s--", "one core")):
            curve = results[cores][family]
            axes.plot(range(len(LIMITS)), curve, style, label=label, markersize=4)
            print(f"| {family}, {WORDS[measure]} | {cores} | {' | '.join(f'{y:,.0f}' for y in curve)} |")
        axes.set_xticks(range(len(LIMITS)), [str(limit or "greedy") for limit in LIMITS])
        axes.set(title=f"{family}: {WORDS[measure]}", xlabel="time limit, s")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
