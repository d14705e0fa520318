"""All of Philly's jobs through the real command: `python -m benchmarks.replay.philly`.

Its machines are thinned evenly, until the jobs ask for 85 % of their GPU time.
"""

import json
import resource
import tempfile
from pathlib import Path

import closeknit
from benchmarks import command
from benchmarks.replay.settings import LOAD, TRACES
from closeknit.adapters.traces.read import read_trace
from closeknit.planning.replay.assumptions import node_gpus, offered_gpus

MACHINES, JOBS = TRACES / "philly_machines.csv", TRACES / "philly_jobs.csv"
_HOURS = ("avgJctHours", "gpuWeightedWaitHours", "longestLargeWaitHours")
_ROUNDS = ("rounds", "solvedRounds", "improvedRounds")


def thinned() -> tuple[str, int, float]:
    """The list of machines, their GPUs, and the load on them."""
    cluster, (header, *rows) = closeknit.read(MACHINES), MACHINES.read_text().splitlines()
    offered, sizes = offered_gpus(read_trace(JOBS, cluster)) or 0, node_gpus(cluster)
    share, kept, gpus, seen = offered / LOAD / sum(sizes), [], 0, 0
    for size, row in sorted(zip(sizes, rows, strict=True), reverse=True):
        seen += size
        if gpus + size / 2 <= share * seen:
            kept.append(row)
            gpus += size
    return "\n".join([header, *kept]), gpus, offered / gpus


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _row(machines: Path, placer: str) -> str:
    before = _cpu_seconds()
    cold = command.run("simulate", "-c", str(machines), "-t", str(JOBS), "--placer", placer, "-o", "json")
    run, cost = json.loads(cold.output), f"{_cpu_seconds() - before:.0f} | {cold.megabytes:.0f}"
    hours = " | ".join(f"{run[key]:,.1f} h" for key in _HOURS)
    rounds = " / ".join(f"{run[key]:,}" for key in _ROUNDS if run.get(key) is not None)
    return f"| {placer} | {run['finishedJobs']:,} | {hours} | {rounds} | {cost} |"


def main() -> None:
    machines, gpus, load = thinned()
    print(f"{gpus} GPUs, at {100 * load:.1f} % load\n")
    print("| placer | jobs | mean JCT | GPU-weighted wait | longest large wait", end=" ")
    print(f"| rounds / solved / improved | CPU s | MB |\n|---|{'--:|' * 7}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "machines.csv").write_text(machines)
        for placer in ("solver", "best-fit"):
            print(_row(path, placer), flush=True)


if __name__ == "__main__":
    main()
