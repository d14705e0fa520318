"""Our answers to the cases of `expected.json`, Gavel's recorded results, and where they differ."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from closeknit.policies.allocation.decide import allocate
from closeknit.policies.allocation.document import Allocation
from closeknit.policies.replay.result import RunFigures
from closeknit.policies.replay.setup import Setup
from closeknit.policies.replay.study import Study, runs_of

TABLE = "simulation_throughputs.json"
_WIDER = 0.02
_FIGURES = {
    "avg_jct_h": "avg_jct_hours",
    "makespan_h": "makespan_hours",
    "utilization": "utilization",
    "total_cost": "total_cost",
}


class Target(NamedTuple):
    trace: str
    cluster: str
    recorded: dict[str, Any]

    def __str__(self) -> str:
        priced = ", priced" if self.recorded.get("prices_and_deadlines") else ""
        return f"{self.trace} {self.cluster} {self.recorded['policy']}{priced}"


def expected(folder: Path) -> Any:
    return json.loads((folder / "expected.json").read_text())


def targets(folder: Path) -> Iterator[Target]:
    for case in expected(folder)["simulations"]:
        for row in case["results"]:
            if "not a target" not in row.get("note", ""):
                yield Target(case["trace"], case["cluster"], row)


def setup_of(folder: Path, target: Target) -> Setup:
    priced = target.recorded.get("prices_and_deadlines")
    study = Study(
        policy=target.recorded["policy"],
        cluster=target.cluster,
        trace=folder / target.trace,
        throughputs_file=folder / TABLE,
        seed=[123],
        prices="0.74:0.43:0.135" if priced else None,
        gavel_compatible=True,
    )
    (setup,) = runs_of(study).setups
    jobs = [replace(job, slo=10 if int(job.name) % 4 else 2) for job in setup.jobs]
    return replace(setup, jobs=jobs) if priced else setup


def misses(target: Target, figures: RunFigures) -> list[str]:
    """A figure with no recorded range has its one value for a range."""
    found = []
    for key, name in _FIGURES.items():
        if key in target.recorded:
            low, high = target.recorded.get("observed_range", {}).get(key, [target.recorded[key]] * 2)
            if not low * (1 - _WIDER) <= (ours := getattr(figures, name)) <= high * (1 + _WIDER):
                found.append(f"{key} is {ours:.4f}, and the range {low} to {high}")
    return found


def allocation_of(folder: Path, case: dict[str, Any], policy: str) -> Allocation:
    entities = dict(enumerate(case.get("entities", ())))
    entity_of = {job: name for name, entity in entities.items() for job in entity["jobs"]}
    jobs = [
        {"type": job["job_type"], "throughput": job["throughput"], "gpus": job["scale_factor"]}
        | {"weight": job["weight"], "steps": job["steps_remaining"], "age": job["elapsed_s"]}
        | {"deadline": job["deadline_s"], "entity": entity_of.get(position)}
        for position, job in enumerate(case["jobs"])
    ]
    demand = {
        "policy": policy,
        "cluster": case["cluster"],
        "prices": case["prices_per_gpu_hour"],
        "jobs": jobs,
    }
    demand["entities"] = {
        name: {"weight": e["weight"], "policy": e["policy"]} for name, e in entities.items()
    }
    return allocate(demand, folder / TABLE if "packed" in policy else None)


def static_misses(policy: str, recorded: dict[str, Any], answer: Allocation) -> list[str]:
    """The objective to 1e-4, levels to 2e-3, and the allocation where there is only one."""
    pairs: dict[str, tuple[list[float], list[float], float]] = {}
    if "objective_exact" in recorded:
        pairs["objective"] = [answer.objective or 0], [recorded["objective_exact"]], 1e-4
    if "normalized_throughput_exact" in recorded:
        levels = [job.normalized_throughput for job in answer.jobs]
        pairs["levels"] = levels, recorded["normalized_throughput_exact"], 2e-3
    if policy == "isolated" or "allocation" in recorded:
        pairs["throughputs"] = [job.throughput for job in answer.jobs], recorded["effective_throughput"], 1e-4
    found = [
        f"{what}: {ours}, and not {theirs}"
        for what, (ours, theirs, tolerance) in pairs.items()
        if not all(
            math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-6) for a, b in zip(ours, theirs, strict=True)
        )
    ]
    rows = [{"jobs": list(map(int, row.jobs)), **row.shares} for row in answer.allocation]
    if "allocation" in recorded and rows != sorted(recorded["allocation"], key=lambda row: row["jobs"]):
        found.append(f"allocation: {rows}")
    return found if pairs else ["nothing to compare"]
