"""What the early stop saves and costs in 60 rounds on 1,024 GPUs: `python -m benchmarks.loop`.

Times are by the wall clock, so the machine must be idle. A seed takes about a minute, most of it without the
stop. One other choice early in a loop changes all its later rounds, so a single seed says little: the last
rows give each mean, and the mean difference from the search that never stops early, with its standard error.
"""

import argparse
import math
from statistics import mean, stdev
from unittest.mock import patch

import closeknit
from benchmarks.speed import looped
from closeknit import Plan, Round
from closeknit.solver.process.supervisor import STARTUP, warm_up

_WHOLE = "no early stop"


def _to_the_limit(round: Round) -> Plan:
    with patch("closeknit.solver.session.lull", return_value=math.inf):
        return closeknit.solve(round)


SOLVERS = {
    "default": closeknit.solve,
    _WHOLE: _to_the_limit,
    "greedy": lambda round: closeknit.solve(round, 0),
}


def _row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _with_error(values: list[float]) -> str:
    return f"{mean(values):+,.0f} ± {stdev(values) / math.sqrt(len(values)):,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    options = parser.parse_args()
    warm_up(STARTUP)
    runs: dict[str, list[list[float]]] = {name: [] for name in options.solvers}
    for seed in options.seeds:
        for name, done in runs.items():
            figures = looped(seed, SOLVERS[name])
            if not any(runs.values()):
                _row("seed", "solver", *figures)
                _row(*["---"] * (2 + len(figures)))
            done.append(list(figures.values()))
            _row(seed, name, *(f"{value:,.0f}" for value in done[-1]))
    columns = {name: list(zip(*done, strict=True)) for name, done in runs.items()}
    for name, own in columns.items():
        _row("mean", name, *(f"{mean(column):,.0f}" for column in own))
    whole = columns.pop(_WHOLE, [])
    for name, own in columns.items() if whole and len(options.seeds) > 1 else ():
        pairs = (zip(*both, strict=True) for both in zip(own, whole, strict=True))
        _row("difference", name, *(_with_error([a - b for a, b in pair]) for pair in pairs))


if __name__ == "__main__":
    main()
