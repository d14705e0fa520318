"""`ask when` beside `squeue --start`, on a real Slurm with random queues.

python -m benchmarks.slurm [QUEUES]   forecasts alone, on 32 nodes
python -m benchmarks.slurm run        short jobs on 12 nodes, which run out: both forecasts beside the truth

`ask when` plays the queue out, and `squeue --start` shows one plan. By default that plan lumps the ends of
running jobs into windows that double, and stops at a day. It also gives a whole node to a job that needs a
part, and Slurm picks the nodes anew when a job starts. So the two agree more under `bf_window_linear`.
"""

import sys
from collections import Counter
from functools import partial

from benchmarks.slurm import programs
from benchmarks.slurm.forecasts import EXACT, BothStarts, fill, forecasts, random_jobs, starts
from benchmarks.slurm.lab import SlurmLab, until

MIXES = {"whole nodes": False, "mixed": True}
RIGHT = 30
"""Seconds, where the jobs take a few minutes."""


def verdict(both: BothStarts) -> str:
    if both.slurms is None or both.ours is None:
        return "no forecast of Slurm's" if both.slurms is None else "no forecast of ours"
    return "agree" if both.agrees else "later in Slurm" if both.slurms > both.ours else "sooner in Slurm"


def compare(queues: int) -> None:
    """Slurm plans each queue twice, so that its own rounding can be told from the rest."""
    with SlurmLab(4, 8) as lab:
        for mix, is_mixed in MIXES.items():
            usual, exact = Counter[str](), Counter[str]()
            for seed in range(queues):
                lab.tune()
                fill(lab, random_jobs(seed, 32, 30, is_mixed))
                usual.update(map(verdict, forecasts(lab).values()))
                lab.tune(*EXACT)
                lab.settle()
                exact.update(map(verdict, forecasts(lab).values()))
                lab.clear()
            show(f"{mix}, Slurm's defaults", usual, usual.total())
            show(f"{mix}, {','.join(EXACT)}", exact, exact.total())


def run_out() -> None:
    with SlurmLab(3, 4) as lab:
        for mix, is_mixed in MIXES.items():
            fill(lab, random_jobs(0, 12, 30, is_mixed, minutes=(1, 4)), run_out=True)
            foreseen, truth = forecasts(lab), dict[str, int | None]()
            until(partial(have_started, lab, truth), "every job has started", seconds=7200, pause=5)
            right = Counter(
                who
                for job, both in foreseen.items()
                for who, start in both._asdict().items()
                if start and abs(start - truth[job]) <= RIGHT
            )
            show(f"{mix}, right", right, len(foreseen))
            lab.clear()


def have_started(lab: SlurmLab, truth: dict[str, int | None]) -> bool:
    is_over = not lab.run("squeue -h --states=PENDING")
    truth |= starts(lab, "--states=RUNNING")
    return is_over


def show(title: str, counts: Counter[str], total: int) -> None:
    print(f"{title}: {total} pending jobs", flush=True)
    for name, count in counts.most_common():
        print(f"  {name:24}{count:5}{count / total:7.0%}", flush=True)


if __name__ == "__main__":
    programs.provision()
    if sys.argv[1:] == ["run"]:
        run_out()
    else:
        compare(int(sys.argv[1]) if sys.argv[1:] else 10)
