"""Our policies against Gavel's recorded results and CPU times.

python -m benchmarks.gavel FOLDER [PART...], with Gavel's traces, throughputs and expected.json in FOLDER.

The files are Gavel's (MIT, Stanford Future Data Systems; the Philly trace is Microsoft's), and the record is
of its commit c4fa400. Objectives must match to 1e-4, water-filling levels to 2e-3, and a simulation to within
2 % of the range that Gavel gives under several LP solvers. CPU times leave out reading the files.

The part `fork` compares with the table of a course fork (tylervu1/gavel), which added LIFO, SJF and SRTF. It
gives its SJF and SRTF no job lengths, and lets LIFO's jobs with no share take spare GPUs, so those differ.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import command
from benchmarks import gavel_reference as reference
from closeknit.adapters.traces.throughputs import read_throughputs
from closeknit.policies import Model
from closeknit.policies.catalogue import find_policy
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.replay.run import run

_TYPES = ("v100", "p100", "k80")


def _row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _header(*cells: str) -> None:
    print()
    _row(*cells)
    print(f"|{'---|' * len(cells)}")


def static(folder: Path) -> None:
    cases = [
        (case, policy) for case in reference.expected(folder)["static_cases"] for policy in case["results"]
    ]
    missed = 0
    for case, policy in cases:
        answer = reference.allocation_of(folder, case, policy)
        if misses := reference.static_misses(policy, case["results"][policy], answer):
            print(f"MISS {case['name']} {policy}: {'; '.join(misses)}")
            missed += 1
    print(f"{len(cases) - missed} of {len(cases)} static cases match")


def simulations(folder: Path) -> None:
    targets, missed, timed = list(reference.targets(folder)), 0, []
    for target in targets:
        setup, began = reference.setup_of(folder, target), time.process_time()
        figures = run(setup).figures
        if "philly" in target.trace:
            timed.append((target.recorded, figures, time.process_time() - began))
        if misses := reference.misses(target, figures):
            print(f"MISS {target}: {'; '.join(misses)}")
            missed += 1
    print(f"{len(targets) - missed} of {len(targets)} simulations are in range")
    _header("Philly, 951 jobs", "mean JCT", "Gavel's", "CPU time", "Gavel's", "faster by")
    for recorded, figures, seconds in timed:
        jcts = (f"{hours:.1f} h" for hours in (figures.avg_jct_hours, recorded["avg_jct_h"]))
        _row(f"`{recorded['policy']}`", *jcts, *_times(seconds, recorded["cpu_s"]))


def _times(ours: float, theirs: float) -> tuple[str, ...]:
    return f"{ours:.2g} s", f"{theirs:.3g} s", f"{theirs / ours:.1f}"


def fork(folder: Path) -> None:
    """The table that the course fork published, and ours under the same names."""
    rows = reference.expected(folder)["simulations"][0]["results"]
    _header("policy", "the fork's", "ours")
    for policy in ("fifo", "max_min_fairness", "lifo", "sjf", "sjf_packed", "srtf"):
        theirs = next(row for row in rows if row["policy"] == policy and row["source"] != "corrected")
        ours = run(reference.setup_of(folder, reference.Target("medium_test.trace", "4:0:0", theirs))).figures
        spell = "{:.2f} h, {:.2f} h, {:.1%}".format
        _row(
            f"`{policy}`",
            spell(theirs["avg_jct_h"], theirs["makespan_h"], theirs["utilization"]),
            spell(ours.avg_jct_hours, ours.makespan_hours, ours.utilization),
        )


def solves(folder: Path) -> None:
    """Building the LP, solving it, and dealing out and checking the shares."""
    table = read_throughputs(folder / reference.TABLE)
    kinds = sorted(kind for kind in table.solo if kind.gpus == 1)
    _header("one solve", "jobs", "objective", "Gavel's", "CPU time", "Gavel's", "faster by")
    for recorded in reference.expected(folder)["solve_time"]["results"]:
        policy, seconds = find_policy(recorded["policy"]), []
        pool = GpuPool(dict.fromkeys(_TYPES, recorded["gpus_per_type"]), paired=table.paired)
        drawn = [kinds[job % len(kinds)] for job in range(recorded["jobs"])]
        jobs = [
            ActiveJob(str(job), table.solo[kind], job_type=kind.job_type) for job, kind in enumerate(drawn)
        ]
        for _ in range(5):
            model, began = Model(pool, jobs, policy.view), time.process_time()
            policy.decide(model)
            seconds.append(time.process_time() - began)
        objectives = (f"{value:.6f}" for value in (model.objective, recorded["objective"]))
        _row(
            f"`{recorded['policy']}`",
            len(jobs),
            *objectives,
            *_times(median(seconds), recorded["cpu_s_median"]),
        )


def memory(folder: Path) -> None:
    """The whole command from cold. With weights or lengths of their own, no two jobs share variables."""
    types = sorted(
        kind.job_type for kind in read_throughputs(folder / reference.TABLE).solo if kind.gpus == 1
    )
    alike: list[dict[str, Any]] = [{"type": types[job % len(types)]} for job in range(2048)]
    weighted = [job | {"weight": 1 + number / 2048} for number, job in enumerate(alike)]
    _header("`closeknit allocate`, 2,048 packed jobs", "wall time", "peak memory")
    for label, jobs in (("26 job types", alike), ("each with a weight of its own", weighted)):
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump({"policy": "max_min_fairness_packed", "cluster": "512:512:512", "jobs": jobs}, file)
            file.flush()
            cold = command.run(
                "allocate", file.name, f"--throughputs-file={folder / reference.TABLE}", "-ojson"
            )
        _row(label, f"{cold.seconds:.1f} s", f"{cold.megabytes:.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (static, simulations, fork, solves, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part {', '.join(unknown)}")
    for name in arguments.parts or parts:
        parts[name](arguments.folder)


if __name__ == "__main__":
    main()
