"""Split the pods that a role lacks into sets of interchangeable ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from closeknit.models import Role


class MissingPods(NamedTuple):
    ranks: Sequence[int]
    around: tuple[list[int], ...] = ()
    """For each `slices` entry from the first, the nodes of the held pods in the run that it completes."""


def missing_pods(role: Role, held: Mapping[int, int]) -> list[MissingPods]:
    """`held` gives the node of each held rank. The whole runs that are missing come last."""
    if not held:
        return [MissingPods(range(role.replicas))]
    if len(held) == role.replicas:
        return []

    def split(ranks: range, around: tuple[list[int], ...]) -> Iterator[MissingPods]:
        missing = [rank for rank in ranks if rank not in held]
        if len(around) < len(role.slices):
            size, missing = role.slices[len(around)].size, []
            for first in ranks[::size]:
                run = range(first, first + size)
                nodes = [held[rank] for rank in run if rank in held]
                if nodes:
                    yield from split(run, (*around, nodes))
                else:
                    missing += run
        if missing:
            yield MissingPods(missing, around)

    return list(split(range(role.replicas), ()))


def spares(role: Role, positions: Mapping[int, int]) -> tuple[tuple[tuple[int, ...], ...], int]:
    """The runs of held pods that could be stopped as extras, the last first, and how many pods may go."""
    size = role.slices[0].size if role.slices else 1
    runs: dict[int, list[int]] = {}
    for rank in sorted(positions, reverse=True):
        runs.setdefault(rank // size, []).append(positions[rank])
    return tuple(map(tuple, runs.values())), len(positions) - role.minimum
