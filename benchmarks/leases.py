"""Time-sharing on the local control plane, against the policy's allocation and the simulator's prediction.

python -m benchmarks.leases            # about 15 minutes, mostly idle
python -m benchmarks.leases --iterator # only the iterator's cost

The chart's two binders run on a real control plane, with a stand-in kubelet that starts a small training
process for each pod. Jobs with no retries share pretend H100s and A100s under `max_min_fairness_perf`, beside
a gang that has not opted in, and the leader is killed twice, each time at an eviction.

Shares count until the first job ends. The live one is the lifetime of the job's processes, and the allocated
one the mean of the allocations in force. The simulator knows the true rates from the start, and its handovers
are free.
"""

import argparse
import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from closeknit.defaults import ROUND, SOLVE_EVERY
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import PODS
from closeknit.lease import LeaseIterator
from closeknit.models.throughputs import JobKind, Throughputs
from closeknit.models.trace import TrainingJob
from closeknit.policies.catalogue import find_policy
from closeknit.policies.cluster import PolicyCluster
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.replay.run import run as simulate
from closeknit.policies.replay.setup import Setup
from closeknit.policies.rounds.mechanism import TimeSharing
from deploy.local import objects
from deploy.local.control_plane import ControlPlane, until
from deploy.local.kubelet import Run
from deploy.local.sharing import POLICY, SharedCluster, Training, install

MODELS = ("A100", "H100")
"""As the binder fills them while they are too few."""


@dataclass(frozen=True)
class Case:
    gpus: int
    """Of each model, in nodes of two. A gang that has not opted in holds one more node."""
    jobs: Sequence[Training]
    """Each rank has one GPU."""

    @property
    def pool(self) -> dict[str, int]:
        return dict.fromkeys(MODELS, self.gpus)


def _job(name: str, ranks: int, h100: float, a100: float, states: bool = True) -> Training:
    stated = {"closeknit.io/throughput": f"H100={h100 / a100},A100=1"} if states else {}
    return Training(name, {"H100": h100, "A100": a100}, ranks=ranks, annotations=stated)


def _jobs(first: int, others: int) -> list[Training]:
    return [
        _job("language", first, 30, 10),
        _job("vision", others, 40, 10),
        _job("ranker", others, 24, 20),
        _job("speech", others, 15, 10, states=False),
        _job("tagger", others, 20, 10, states=False),
    ]


CASES = {"equal": Case(4, _jobs(2, 2)), "mixed": Case(2, _jobs(2, 1))}

Shares = defaultdict[tuple[str, str], float]
"""Of the time, by job and GPU model."""
Span = tuple[str, str, float, float]
"""A job, a GPU model, a beginning and an end."""


@dataclass(frozen=True)
class Live:
    runs: list[Run]
    allocations: list[dict[str, Any]]
    """As the binders logged them."""
    faults: list[str]

    @property
    def began(self) -> float:
        return float(self.allocations[0]["time"])

    def ends(self) -> dict[str, float]:
        return {run.job: (run.ended or math.inf) - self.began for run in self.runs if run.rank == 0}

    def shares(self) -> tuple[Shares, Shares]:
        """Until the first job ends: what was allocated, and for how long the processes lived."""
        end, began = min(self.ends().values()), self.began
        times = [line["time"] - began for line in self.allocations] + [end]
        allocated = Shares(float)
        for line, since, until_ in zip(self.allocations, times, times[1:], strict=False):
            for gang, shares in line["shares"].items():
                for model, share in shares.items():
                    part = max(0, min(until_, end) - since) / end
                    allocated[gang.removeprefix("default/"), model] += share * part
        lived = [(r.job, r.model, r.began - began, (r.ended or 0) - began) for r in self.runs if r.rank == 0]
        return allocated, _shares(lived, end)


def _shares(spans: Iterable[Span], end: float) -> Shares:
    shares = Shares(float)
    for job, model, since, until_ in spans:
        shares[job, model] += max(0, min(until_, end) - since) / end
    return shares


def sized(case: Case, seconds: float) -> Case:
    """With as many steps as the policy's allocation would take so long over, if it knew the true rates."""
    sharing = TimeSharing(find_policy(POLICY), GpuPool(case.pool))
    for job in case.jobs:
        sharing.admit(ActiveJob(job.name, job.rates, job.ranks))
    sharing.solve(0)
    shares = sharing.shares()
    rates = {
        job.name: sum(shares.get(((job.name,), m), 0) * job.rates[m] for m in MODELS) for job in case.jobs
    }
    return replace(case, jobs=[replace(job, steps=round(seconds * rates[job.name])) for job in case.jobs])


def live(cluster: SharedCluster, case: Case, round: float, kills: Sequence[int]) -> Live:
    """Two binders run, as in the chart. In the rounds `kills`, the leader is killed at an eviction."""
    api, jobs, names = cluster.plane.api, case.jobs, [job.name for job in case.jobs]
    cluster.add_nodes({"A100": [2] * (case.gpus // 2), "H100": [2] * (case.gpus // 2 + 1)})
    ordinary = replace(
        jobs[0], name="ordinary", steps=10**9, annotations={"closeknit.io/time-share": "false"}
    )
    (job := ordinary.job())["spec"]["template"]["spec"]["nodeName"] = "h100-0"
    objects.submit(api, [job, *(job.job() for job in jobs)], threads=1)
    pods = sum(job.ranks for job in (ordinary, *jobs))
    until(lambda: len(list_all(api, PODS, "default")[0]) == pods, "the pods")
    for _ in range(2):
        cluster.start_binder(f"--round={round}")
    patience = 600 + 10 * max(job.steps / min(job.rates.values()) for job in jobs)
    for number in kills:
        until(_is_handing_over(cluster, number), f"round {number}", patience)
        cluster.kill_leader()
        if number != kills[-1]:
            cluster.start_binder(f"--round={round}")
    until(lambda: cluster.have_finished(*names), "the jobs to finish", patience)
    runs = cluster.kubelet.runs
    faults = [fault for job in jobs for fault in job.faults(cluster.folder)]
    if [run.ended for run in runs if run.job == ordinary.name] != [None] * ordinary.ranks:
        faults.append("the gang that has not opted in was disturbed")
    faults += [str(line) for line in cluster.logged() if "exception" in line]
    return Live([run for run in runs if run.job in names], cluster.logged("allocated"), faults)


def _is_handing_over(cluster: SharedCluster, number: int) -> Callable[[], bool]:
    def has_evicted() -> bool:
        rounds = [line["time"] for line in cluster.logged("round") if line.get("number", 0) >= number]
        return bool(rounds) and any(line["time"] >= rounds[0] for line in cluster.logged("evicted"))

    return has_evicted


def predicted(case: Case, round: float) -> tuple[Shares, dict[str, float]]:
    """The simulator's shares until its first job ends, and its completion times. It knows the true rates."""
    jobs = case.jobs
    kinds = [JobKind(job.name, job.ranks) for job in jobs]
    setup = Setup(
        POLICY,
        find_policy(POLICY),
        [TrainingJob(job.name, kind, job.steps) for job, kind in zip(jobs, kinds, strict=True)],
        Throughputs({kind: job.rates for job, kind in zip(jobs, kinds, strict=True)}),
        PolicyCluster(case.pool),
        round=round,
        solve_every=round * SOLVE_EVERY / ROUND,
    )
    outcome = simulate(setup)
    ends = {job.name: record.end or math.inf for job, record in zip(jobs, outcome.records, strict=True)}
    spans = [
        (jobs[at].name, span[2], span[0], span[1]) for at, lane in outcome.lanes.items() for span in lane
    ]
    return _shares(spans, min(ends.values())), ends


def errors(allocated: Shares, had: Shares) -> tuple[float, float]:
    """The largest: of a job's whole share, as a part of that; and on one model, as a part of the same."""
    whole = {job: sum(allocated[job, model] for model in MODELS) for job in {job for job, _ in allocated}}
    gaps = [[(had[job, model] - allocated[job, model]) / whole[job] for model in MODELS] for job in whole]
    return max(abs(sum(own)) for own in gaps), max(abs(gap) for own in gaps for gap in own)


def shortfall(allocated: Shares, had: Shares) -> float:
    """The largest part of its whole share that a job did not have. More than a share is GPUs left over."""
    jobs = {job for job, _ in allocated}
    return max(1 - sum(had[job, m] for m in MODELS) / sum(allocated[job, m] for m in MODELS) for job in jobs)


def iterator_cost(steps: int = 2_000_000) -> float:
    """CPU seconds a step, beyond those of the bare loop. The least of five."""
    os.environ.pop("CLOSEKNIT_LEASE", None)

    def cost(items: Iterable[int]) -> float:
        began = time.process_time()
        for _ in items:
            pass
        return (time.process_time() - began) / steps

    leased = LeaseIterator(range(steps), lambda: None)
    return min(cost(leased) for _ in range(5)) - min(cost(range(steps)) for _ in range(5))


def _print(case: Case, round: float, ran: Live) -> None:
    (allocated, had), (foreseen, foreseen_ends), ends = ran.shares(), predicted(case, round), ran.ends()
    print("| job | allocated | live | simulated | ends live, s | simulated, s | leases |")
    print("|---|---|---|---|---|---|---|")
    for name in (job.name for job in case.jobs):
        cells = [f"{one[name, 'H100']:.2f} + {one[name, 'A100']:.2f}" for one in (allocated, had, foreseen)]
        leases = sum(run.job == name and run.rank == 0 for run in ran.runs)
        print(f"| {name} | {' | '.join(cells)} | {ends[name]:.0f} | {foreseen_ends[name]:.0f} | {leases} |")
    whole, by_model = errors(allocated, had)
    print(
        f"\nShares are H100 + A100. Largest error: {whole:.1%} of a job's share; {by_model:.1%} on one model."
    )
    print(f"Largest shortfall: {shortfall(allocated, had):.1%} of a job's share.")
    print("\n".join(ran.faults) or "No step was lost or repeated, and no retry was used.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--round", type=float, default=20, help="seconds")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--case", choices=CASES, default="equal", help="whether the gangs are of one size")
    parser.add_argument("--iterator", action="store_true")
    flags = parser.parse_args()
    if flags.iterator:
        print(f"The iterator costs {iterator_cost() * 1e6:.2f} µs a step.")
        return
    case = sized(CASES[flags.case], flags.round * flags.rounds)
    with TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        (work := Path(folder) / "work").mkdir()
        with closing(SharedCluster(plane, install(plane), work)) as cluster:
            ran = live(cluster, case, flags.round, [flags.rounds // 3, 2 * flags.rounds // 3])
    _print(case, flags.round, ran)
    print(f"The iterator costs {iterator_cost() * 1e6:.2f} µs a step.")
    sys.exit(bool(ran.faults))


if __name__ == "__main__":
    main()
