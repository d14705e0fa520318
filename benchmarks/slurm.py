"""`ask when` beside `squeue --start`, on a real Slurm with random queues.

python -m benchmarks.slurm [QUEUES]   forecasts alone, on 32 nodes
python -m benchmarks.slurm run        short jobs on 12 nodes, which run out: both forecasts beside the truth
"""

import sys
from collections import Counter

from tests.slurm import programs
from tests.slurm.forecasts import EXACT, Forecast, fill, forecasts, random_jobs, starts
from tests.slurm.lab import SlurmLab, until

MIXES = {"whole nodes": False, "mixed": True}


def cause(usual, exact):
    """Each queue is planned twice by Slurm, so that its own rounding can be told from the rest."""
    if usual.agrees:
        return "agree"
    if exact is None or exact.agrees:
        return "agree once Slurm plans exactly"
    if None in exact:
        return "no forecast"
    return "still later in Slurm" if exact.slurms > exact.ours else "still sooner in Slurm"


def compare(queues):
    with SlurmLab(4, 8) as lab:
        for mix, is_mixed in MIXES.items():
            causes = Counter()
            for seed in range(queues):
                lab.tune()
                fill(lab, random_jobs(seed, 32, 30, is_mixed))
                usual = forecasts(lab)
                lab.tune(*EXACT)
                lab.settle()
                exact = forecasts(lab)
                causes.update(cause(one, exact.get(job)) for job, one in usual.items())
                causes["(agree, of exact plans)"] += sum(one.agrees for one in exact.values())
                lab.clear()
            show(mix, causes, causes.total() - causes["(agree, of exact plans)"])


def run_out():
    """The limits are a few minutes, so a forecast is right within 30 s."""
    with SlurmLab(3, 4) as lab:
        for mix, is_mixed in MIXES.items():
            fill(lab, random_jobs(0, 12, 30, is_mixed, minutes=(1, 4)), run_out=True)
            foreseen, truth = forecasts(lab), {}

            def is_over(truth=truth):
                truth.update(starts(lab, "--states=RUNNING"))
                return not lab.run("squeue -h --states=PENDING")

            until(is_over, "every job has started", seconds=7200, pause=5)
            is_over()
            right = Counter()
            for job, one in foreseen.items():
                right.update(
                    who
                    for who, at in zip(Forecast._fields, one, strict=True)
                    if abs((at or 0) - truth[job]) <= 30
                )
            show(f"{mix}, right", right, len(foreseen))
            lab.clear()


def show(title, counts, total):
    print(f"{title}: {total} pending jobs", flush=True)
    for name, count in counts.most_common():
        print(f"  {name:32}{count:5}{count / total:7.0%}", flush=True)


if __name__ == "__main__":
    programs.provision()
    if sys.argv[1:] == ["run"]:
        run_out()
    else:
        compare(int(sys.argv[1]) if sys.argv[1:] else 10)
