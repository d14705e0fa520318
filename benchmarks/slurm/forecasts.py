"""Random queues on a real Slurm, with its forecast of each start beside ours."""

import json
import sys
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

from benchmarks.slurm.lab import SlurmLab
from closeknit import Round
from closeknit.ask import start_times

TOLERANCE = 120
"""Seconds. Slurm plans in whole minutes."""
EXACT = ("bf_window_linear=1", "bf_window=43200")
"""By default Slurm lumps the ends of running jobs into windows that double, and plans only a day."""


class BothStarts(NamedTuple):
    """When a job starts, in seconds since 1970. None where there is no forecast."""

    slurms: float | None
    ours: float | None

    @property
    def agrees(self) -> bool:
        return self.slurms is not None and self.ours is not None and abs(self.slurms - self.ours) <= TOLERANCE


def random_jobs(
    seed: int, nodes: int, count: int, mixed: bool, minutes: tuple[int, int] = (20, 480)
) -> Iterator[tuple[str, int]]:
    """The options of each, and its limit. `mixed` adds parts of nodes, features and a partition."""
    rng = Random(seed)
    sizes = [size for size in (1, 1, 1, 2, 2, 3, 4, 4, 6, 8, 12, 16) if size <= nodes * 3 // 4]
    for _ in range(count):
        size, gpus, more = rng.choice(sizes), 8, ""
        if mixed and size <= 2:
            gpus, more = rng.choice([1, 2, 4, 8, 8]), rng.choice(["", "", "", "-C odd", "-p first"])
        limit = rng.randint(*minutes)
        yield f"-N{size} --gres=gpu:{gpus} -t {limit} {more}", limit


def fill(lab: SlurmLab, jobs: Iterable[tuple[str, int]], run_out: bool = False) -> None:
    """They are submitted while Slurm starts none, so that the machine's load does not decide who starts."""
    for partition in ("train", "first"):
        lab.run(f"scontrol update PartitionName={partition} State=DOWN")
    for options, limit in jobs:
        lab.submit(options, f"sleep {60 * limit - 2 if run_out else 3000}")
    for partition in ("train", "first"):
        lab.run(f"scontrol update PartitionName={partition} State=UP")
    lab.settle()


def snapshot(lab: SlurmLab) -> Round:
    return Round.parse(json.loads(lab.run(f"{sys.executable} -m closeknit snapshot --slurm")))


def starts(lab: SlurmLab, options: str) -> dict[str, int | None]:
    listed = lab.run(f"squeue -h {options} -o '%i %S'", SLURM_TIME_FORMAT="%s")
    return {
        job: int(start) if start.isdecimal() else None for job, start in map(str.split, listed.splitlines())
    }


def forecasts(lab: SlurmLab) -> dict[str, BothStarts]:
    """For each pending job."""
    round, theirs = snapshot(lab), starts(lab, "--start")
    assert round.now
    ours = {
        one.gang: None if one.starts_in is None else round.now.timestamp() + one.starts_in
        for one in start_times(round, futures=0).gangs
    }
    return {job: BothStarts(theirs[job], start) for job, start in ours.items() if job in theirs}
