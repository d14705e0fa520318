"""Where the turns of a round run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, filterfalse, islice
from typing import Protocol

from closeknit.models import Pod
from closeknit.policies.jobs import ActiveJob, Row
from closeknit.policies.rounds.history import Account


@dataclass(slots=True)
class GpuLease:
    """A row's GPUs for one round."""

    row: Row
    gpu_type: str
    slots: tuple[int, ...] = ()
    """In a pool without nodes, the numbers of its GPUs."""
    pods: tuple[Pod, ...] = ()
    spread: bool = False
    hops: int = 0
    excess_hops: int = 0


JobsByName = Mapping[str, ActiveJob]
Leases = Mapping[Row, GpuLease]


class Hosts(Protocol):
    def place(self, turns: Sequence[Account], jobs: JobsByName, before: Leases) -> list[GpuLease]:
        """A row that keeps its GPUs gets the very lease that it had. One that finds no place gets none."""


class CountedGpus:
    """For jobs of one size. None takes another's GPUs, so a row that keeps its type keeps them."""

    def place(self, turns: Sequence[Account], jobs: JobsByName, before: Leases) -> list[GpuLease]:
        return [
            old
            if (old := before.get(turn.row)) and old.gpu_type == turn.gpu_type
            else GpuLease(turn.row, turn.gpu_type)
            for turn in turns
        ]


class NumberedGpus:
    """Numbered GPUs, with nothing between them that could slow a job."""

    def place(self, turns: Sequence[Account], jobs: JobsByName, before: Leases) -> list[GpuLease]:
        """Larger rows first. Of one size, those that can stay do, and the rest take the lowest numbers."""
        by_size: dict[int, list[Account]] = defaultdict(list)
        for turn in turns:
            by_size[jobs[turn.row[0]].gpus].append(turn)
        held: dict[str, set[int]] = defaultdict(set)
        free: dict[str, Iterator[int]] = {}
        leases = []
        for gpus in sorted(by_size, reverse=True):
            movers = []
            for turn in by_size[gpus]:
                old = before.get(turn.row)
                if old and old.gpu_type == turn.gpu_type and held[old.gpu_type].isdisjoint(old.slots):
                    held[old.gpu_type].update(old.slots)
                    leases.append(old)
                else:
                    movers.append(turn)
            for turn in movers:
                gpu_type = turn.gpu_type
                if gpu_type not in free:
                    free[gpu_type] = filterfalse(held[gpu_type].__contains__, count())
                slots = (next(free[gpu_type]),) if gpus == 1 else tuple(islice(free[gpu_type], gpus))
                held[gpu_type].update(slots)
                leases.append(GpuLease(turn.row, gpu_type, slots))
        return leases
