"""From the time of groups back to the time of jobs and pairs.

The jobs on each side of a pairing are laid end to end, each as long as its time, and those that overlap are
paired. That gives every job exactly its time, in about as many rows as there are jobs. Where the jobs
are few, each meets every other, so that alike jobs also get alike partners.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product

from closeknit.numerics.arrays import Floats
from closeknit.policies.lp.columns import Columns, Pairing
from closeknit.policies.model import Shares

Line = list[tuple[int, float]]
_SLIVER = 1e-9
_FEW = 16


def disaggregate(columns: Columns, values: Floats, noise: Floats, slivers: bool) -> Shares:
    """Time below a group's `noise` is none at the optimum.

    A sliver of it is left that is the larger, the less a job would lose there. Single jobs may keep theirs.
    """
    members: list[list[int]] = [[] for _ in columns.firsts]
    for job, group in enumerate(columns.group_of.tolist()):
        members[group].append(job)
    shares: Shares = {}
    sides: dict[Pairing, dict[int, Line]] = defaultdict(lambda: defaultdict(list))
    totals, least, kind_of = values.tolist(), noise.tolist(), columns.kind_of.tolist()
    for use in columns.uses:
        jobs = members[use.group]
        each = totals[use.column] * use.times / len(jobs)
        if use.pairing is None and each > (0 if slivers else least[use.group]):
            share = _rounded(each, 7 if each > least[use.group] else 3)
            shares.update({((job,), use.gpu_type): share for job in jobs})
        elif use.pairing and each > least[use.group]:
            sides[use.pairing][kind_of[jobs[0]]] += [(job, each) for job in jobs]
    for (one, other, gpu_type), lines in sides.items():
        for first, second, time in _pairs(lines[one], lines[other]):
            if first != second and time > _SLIVER:
                key = (min(first, second), max(first, second)), gpu_type
                shares[key] = _rounded(shares.get(key, 0) + time)
    return shares


def _pairs(upper: Line, lower: Line) -> Iterable[tuple[int, int, float]]:
    """Both are the same line for two jobs of one kind."""
    total = sum(time for _, time in upper)
    if len(upper) * len(lower) <= _FEW and upper is not lower:
        return ((one, other, a * b / total) for (one, a), (other, b) in product(upper, lower))
    if len(upper) * len(lower) <= _FEW and len({time for _, time in upper}) == 1:
        return ((one, other, time / (len(upper) - 1)) for (one, time), (other, _) in combinations(upper, 2))
    return _overlaps(*(_halves(upper) if upper is lower else (upper, lower)))


def _rounded(share: float, digits: int = 7) -> float:
    """So that shares which are equal in theory tie in a round."""
    return float(f"{share:.{digits}g}")


def _halves(line: Line) -> tuple[Line, Line]:
    """No job is longer than half the line, so none meets itself."""
    rest = sum(time for _, time in line) / 2
    for position, (job, time) in enumerate(line):
        if time >= rest:
            return [*line[:position], (job, rest)], [(job, time - rest), *line[position + 1 :]]
        rest -= time
    return [], []


def _overlaps(upper: Line, lower: Line) -> Iterator[tuple[int, int, float]]:
    partners, partner, left = iter(lower), -1, 0.0
    for job, time in upper:
        while time > 0:
            if left <= 0:
                if (following := next(partners, None)) is None:
                    return
                partner, left = following
            both = min(time, left)
            yield job, partner, both
            time, left = time - both, left - both
