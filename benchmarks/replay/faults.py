"""InfiniteHBD's faults under long training jobs, with and without restart holds and spares.

Its 584 faults of 348 days are dealt out to 400 nodes of 8 GPUs. The jobs are the mix `llm` from 16 GPUs up,
four days long on average and not movable, at 70 % load. It is one seed, with greedy alone.
"""

import argparse
import warnings
from dataclasses import replace
from statistics import fmean

from benchmarks.replay.settings import TRACES, tree
from closeknit.adapters.traces.faults import read_faults
from closeknit.models import ClusterSpares, Round
from closeknit.models.defaults import TUNED
from closeknit.models.trace import Job
from closeknit.planning.replay.assumptions import with_estimates, with_movable
from closeknit.planning.replay.simulation import SOLVER, Conditions, Simulation
from closeknit.planning.replay.synthetic import MIXES, Mix, synthesise

_DAYS, _LONGER = 348, 16
"""The trace's length, and what makes the synthetic jobs run for four days on average."""
_CASES = {
    "best fit": ("best-fit", 0, ()),
    "no hold": (SOLVER, 0, ()),
    "hold": (SOLVER, TUNED.restart_hold, ()),
    "hold, 4 spares": (SOLVER, TUNED.restart_hold, ("4",)),
}
_FIGURES = {
    "restarts": "restarts",
    "GPU-hours lost": "lost_gpu_hours",
    "GPU-weighted wait, h": "gpu_weighted_wait_hours",
    "mean JCT, h": "avg_jct_hours",
}


def _jobs(cluster: Round, load: float, seed: int) -> list[Job]:
    """The mix `llm`, from 16 GPUs up."""
    shares = MIXES["llm"].gpu_time
    large = Mix(tuple(100 * max(0, share - shares[3]) / (100 - shares[3]) for share in shares))
    drawn = synthesise(cluster, large, 4000, load, seed)
    longer = [replace(job, arrival=_LONGER * job.arrival, work=_LONGER * job.work) for job in drawn]
    within = [job for job in longer if job.arrival < _DAYS * 86_400]
    return with_movable(with_estimates(within, "wrong", seed), False)


def _figures(case: str, load: float, seed: int) -> list[float]:
    placer, hold, spares = _CASES[case]
    options = TUNED.replace(effort=0, seed=seed, restart_hold=hold)
    cluster = tree(("spine", "leaf"), spines=5, leaves=5, nodes=16, gpus=8).replace(options=options)
    with warnings.catch_warnings(action="ignore"):  # that its nodes have other names
        faults = read_faults(TRACES / "infinitehbd_faults.json", cluster)
    jobs, cluster = (
        _jobs(cluster, load, seed),
        cluster.replace(spares=tuple(map(ClusterSpares.spelled, spares))),
    )
    figures = Simulation(cluster, jobs, Conditions(faults=faults)).run(placer).figures
    return [getattr(figures, field) for field in _FIGURES.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", type=float, default=0.7)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--case", choices=_CASES, action="append")
    asked = parser.parse_args()
    print("| |", " | ".join(_FIGURES), "|\n|---|" + "--:|" * len(_FIGURES))
    for case in asked.case or _CASES:
        means = map(fmean, zip(*(_figures(case, asked.load, seed) for seed in asked.seeds), strict=True))
        print(f"| {case} |", " | ".join(f"{mean:,.{int(mean < 200)}f}" for mean in means), "|", flush=True)


if __name__ == "__main__":
    main()
