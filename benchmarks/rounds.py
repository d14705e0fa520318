"""Greedy and the solver on the generated rounds, beside Kueue's figures where those are at hand.

make bench ARGS="--sizes 10k --families busy --seeds 6 7 8 --vary launcher"

The limit is 1 s at 10,000 GPUs and 5 s at 100,000. `greedy` and `solver` are `closeknit.solve` in a warm
process, timed from outside, with indexing and verifying. `command, cold` is `closeknit solve` from start to
exit, and its MB add the peaks of both processes. `beats` counts the seeds on which the plan is better than
greedy's, by the order of the objectives.

Kueue is its own topology-aware placement code at commit ff69552e, given the gangs in arrival order or largest
first. Its figures were recorded on another machine, and its times are the CPU of its admit loop alone. `best
known` is the proven optimum for `nvl72`, and for `busy` the best of a MILP that ran for up to 16 s. These
records and an independent scorer are read from a `shared` folder beside the checkout. Without it, their rows
are left out and our verifier scores.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any

import closeknit
from benchmarks import command
from benchmarks.variations import VARIATIONS, varied
from closeknit.models.steps import better
from closeknit.planning.generated import generate

SHARED = Path(__file__).parents[2] / "shared"
LIMITS = {"1k": 1, "10k": 1, "100k": 5}
SEEDS = {"1k": range(1, 6), "10k": range(1, 6), "100k": range(1, 3)}

Figures = dict[str, Any]


def _peers(name: str) -> Figures:
    path = SHARED / "data" / "peers" / f"{name}.json"
    return dict(json.loads(path.read_text())["results"]) if path.exists() else {}


def _scored(round_file: Path, plan: bytes, independent: bool) -> Figures:
    """By the outside scorer if it is there and knows the round's fields, and by our verifier always."""
    plan_file = round_file.with_name("plan.json")
    plan_file.write_bytes(plan)
    verdict = closeknit.verify(closeknit.read(round_file), closeknit.Plan.parse(json.loads(plan)))
    if not verdict.ok:
        raise SystemExit(f"broken plan: {verdict.violations[0].message}")
    scorer = SHARED / "tools" / "score_plan.py"
    if independent and scorer.exists():
        return dict(json.loads(subprocess.check_output([sys.executable, scorer, round_file, plan_file])))
    return verdict.score.model_dump()


def _measure(round_file: Path, limit: float, independent: bool, cold: bool) -> dict[str, Figures]:
    rows, plans, round = {}, [], closeknit.read(round_file)
    for name, seconds in (("greedy", 0), ("solver", limit)):
        started = time.perf_counter()
        plan = closeknit.solve(round, seconds)
        plans.append(plan)
        figures = {"seconds": time.perf_counter() - started, "proven": plan.status == "optimal"}
        rows[name] = _scored(round_file, plan.model_dump_json().encode(), independent) | figures
    costs = [closeknit.verify(round, one).costs for one in plans]
    rows["solver"]["beats"] = better(costs[1], costs[0])
    attainable = plan.score.locality + plan.score.locality_loss
    rows["proven bound"] = plan.bounds.model_dump() | {
        "locality": attainable - (plan.bounds.locality_loss or 0)
    }
    if cold:
        result = command.run("solve", str(round_file), "--time-limit", str(limit), "-o", "json")
        figures = {"seconds": result.seconds, "megabytes": result.megabytes}
        figures["proven"] = json.loads(result.output)["status"] == "optimal"
        rows["command, cold"] = _scored(round_file, result.output, independent) | figures
    return rows


def _line(label: str, name: str, runs: list[Figures]) -> str:
    def cell(key: str, style: str, how: Any = mean) -> str:
        return format(how([run[key] for run in runs]), style) if all(key in run for run in runs) else ""

    def tally(key: str) -> str:
        return f"{cell(key, 'd', sum)}/{len(runs)}" if key in runs[0] else ""

    cells = [
        cell("gpus", ",.1f"),
        cell("excessHops", ",.1f"),
        cell("locality", ",.0f"),
        tally("proven"),
        tally("beats"),
    ]
    cells += [cell("seconds", ".2f"), cell("seconds", ".2f", max), cell("megabytes", ".0f", max)]
    return _row(label, name, *cells)


def _row(label: str, name: str, *cells: str) -> str:
    return f"| {label:<16} | {name:<15} | {' | '.join(f'{cell:>9}' for cell in cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--families", nargs="+", default=["planted", "nvl72", "busy", "islands", "tenants"])
    parser.add_argument("--sizes", nargs="+", default=["10k", "100k"], choices=LIMITS)
    parser.add_argument("--seeds", nargs="+", type=int)
    parser.add_argument("--vary", nargs="+", default=[], choices=VARIATIONS)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--each", action="store_true", help="print every seed, and not only the means")
    parser.add_argument("--warm", action="store_true", help="leave out the cold command")
    arguments = parser.parse_args()
    kueue, optimum = ({}, {}) if arguments.vary else (_peers("kueue"), _peers("optimum"))
    closeknit.solve(generate("busy", "1k", 0))  # load the solvers
    print(
        _row(
            "round", "placer", "GPUs", "exc. hops", "locality", "optimal", "beats", "mean s", "worst s", "MB"
        )
    )
    print(_row("-" * 16, "-" * 15, *["--------:"] * 8))
    for size in arguments.sizes:
        for family in arguments.families:
            table: dict[str, list[Figures]] = {}
            seeds = arguments.seeds or SEEDS[size]
            for seed in seeds:
                key, document = f"{family}-{size}-{seed}", varied(family, size, seed, arguments.vary)
                rows = {
                    name: figures | {"seconds": figures["cpuSeconds"]}
                    for name, order in (("Kueue, arrival", "fifo"), ("Kueue, largest", "largest"))
                    if "gpus" in (figures := kueue.get(key, {}).get(order) or {})
                } | ({"best known": optimum[key]} if key in optimum else {})
                with tempfile.TemporaryDirectory() as folder:
                    (path := Path(folder) / "round.json").write_text(json.dumps(document))
                    limit = arguments.time_limit or LIMITS[size]
                    rows |= _measure(
                        path, limit, not arguments.vary and family != "tenants", not arguments.warm
                    )
                for name, figures in rows.items():
                    table.setdefault(name, []).append(figures)
                    if arguments.each and name in ("best known", "solver", "proven bound"):
                        print(_line(key, name, [figures]), flush=True)
            for name, runs in table.items():
                if len(runs) == len(seeds):
                    print(_line(f"{family} {size}", name, runs), flush=True)


if __name__ == "__main__":
    main()
