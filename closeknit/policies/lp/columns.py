"""The variables of the allocation LP, which grow with the variety of the jobs and not with their pairs.

Jobs of one *kind* have the same rates. Those of a kind of which the policy also asks the same form a *group*,
and share variables. A pair's variable belongs to two kinds; where a kind has several groups, further
variables divide its side of the pair among them. `disaggregate` can hand any such division to single jobs.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Floats, numbered
from closeknit.policies.model import Model, View

Pairing = tuple[int, int, int]
"""Two kinds, and a GPU type."""


class ColumnUse(NamedTuple):
    """A column's value is time that the jobs of a group spend on a GPU type, `times` over."""

    column: int
    group: int
    gpu_type: int
    rate: float
    times: int = 1
    pairing: Pairing | None = None


class Columns:
    def __init__(self, model: Model, asked: Floats) -> None:
        """`asked` has a row for each job, of whatever sets it apart from others of its kind."""
        self._model = model
        packed = model.view is View.PACKED
        profiles = np.column_stack([model.rates * model.usable, model.gpus]).tolist()
        types = [job.job_type if packed else None for job in model.jobs]
        self.kind_of, self._examples = numbered(zip(types, map(tuple, profiles), strict=True))
        wants = zip(self.kind_of.tolist(), map(tuple, asked.tolist()), strict=True)
        self.group_of, self.firsts = numbered(wants)
        self.sizes = np.bincount(self.group_of)
        self.weights: list[int] = []
        """How many jobs, or pairs of jobs, each column stands for."""
        self.uses: list[ColumnUse] = []
        self.loads: list[tuple[int, int, float]] = []
        """A column, a GPU type, and the GPUs that a unit of the column takes."""
        self.links: list[tuple[list[tuple[int, float]], bool]] = []
        """Sums of columns that are at most zero, or if marked exactly zero."""
        self._add_singles()
        if packed:
            self._add_pairs()
        self.count = len(self.weights)

    def _new(self, weight: int) -> int:
        self.weights.append(weight)
        return len(self.weights) - 1

    def _add_singles(self) -> None:
        model = self._model
        rates, gpus = model.rates[self.firsts].tolist(), model.gpus[self.firsts].tolist()
        for group, gpu_type in np.argwhere(model.usable[self.firsts]).tolist():
            column = self._new(self.sizes[group])
            self.uses.append(ColumnUse(column, group, gpu_type, rates[group][gpu_type]))
            self.loads.append((column, gpu_type, gpus[group]))

    def _add_pairs(self) -> None:
        groups: list[list[int]] = [[] for _ in self._examples]
        for group, kind in enumerate(self.kind_of[self.firsts].tolist()):
            groups[kind].append(group)
        jobs = np.bincount(self.kind_of).tolist()
        for pairing, rates in self._worthwhile():
            one, other, gpu_type = pairing
            pairs = jobs[one] * (jobs[one] - 1) // 2 if one == other else jobs[one] * jobs[other]
            column = self._new(pairs if len(groups[one]) == len(groups[other]) == 1 else 1)
            self.loads.append((column, gpu_type, self._model.gpus[self._examples[one]]))
            if one == other:
                self._add_side(column, pairing, groups[one], rates[0], times=2)
            else:
                self._add_side(column, pairing, groups[one], rates[0], times=1)
                self._add_side(column, pairing, groups[other], rates[1], times=1)

    def _worthwhile(self) -> Iterator[tuple[Pairing, tuple[float, float]]]:
        """A pair that gains nothing is no better than taking turns."""
        model, jobs_of_kind = self._model, np.bincount(self.kind_of)
        examples = (model.jobs[job] for job in self._examples)
        kinds = [(kind, job) for kind, job in enumerate(examples) if job.job_type]
        for (one, first), (other, second) in combinations_with_replacement(kinds, 2):
            if first.gpus != second.gpus or (one == other and jobs_of_kind[one] < 2):
                continue
            for gpu_type, name in enumerate(model.types):
                rates = model.pool.together(first, second, name)
                if rates and rates[0] / first.rates[name] + rates[1] / second.rates[name] > 1:
                    yield (one, other, gpu_type), rates

    def _add_side(self, pair: int, pairing: Pairing, groups: list[int], rate: float, times: int) -> None:
        gpu_type = pairing[2]
        if len(groups) == 1:
            self.uses.append(ColumnUse(pair, groups[0], gpu_type, rate, times, pairing))
            return
        parts = [ColumnUse(self._new(self.sizes[one]), one, gpu_type, rate, 1, pairing) for one in groups]
        self.uses += parts
        self.links.append(([(pair, -times), *((part.column, 1) for part in parts)], True))
        if times == 2:  # no job can be both members of a pair
            lone = (part for part in parts if self.sizes[part.group] == 1)
            self.links += [([(part.column, 1), (pair, -1)], False) for part in lone]
