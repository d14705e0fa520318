"""The linear program that every optimising policy asks its question of.

An optimum is seldom unique. One from the middle of them all spreads spare GPUs over the jobs, where a corner
would hand them to a few. A small program gets the very centre, and a large one HiGHS's interior point. The
steps of a search want only values and prices, and get those faster from a warm simplex method.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Flags, Floats
from closeknit.numerics.highs import Highs
from closeknit.policies.lp.centre import MOST_ROWS, StandardForm, centre
from closeknit.policies.lp.columns import Columns
from closeknit.policies.lp.disaggregate import disaggregate
from closeknit.policies.model import Model, Shares

_NOISE = 1e-6
_BINDING = 1e-7


class UnsolvedError(RuntimeError):
    """HiGHS found no optimum of a program that has one."""


class MaxMinLevel(NamedTuple):
    height: float
    prices: Floats
    """The height that is lost when a job needs one step a second more."""
    binding: Flags
    """Jobs that no optimum can give more. There is at least one, but there may be more than these."""


class Program:
    """Jobs that are alike in their rates and in all of `asked` must be alike in every question."""

    def __init__(self, model: Model, *asked: Floats) -> None:
        self._columns = columns = Columns(model, np.column_stack([model.gpus, *asked]))
        self._firsts, groups = np.array(columns.firsts), len(columns.firsts)
        # A group's throughput is counted in units of its best rate, which keeps the matrix near 1.
        self._best = model.best_rates[self._firsts]
        column, group, gpu_type, rate, times = np.array([use[:5] for use in columns.uses], float).T
        self._uses = column.astype(int), gpu_type.astype(int), rate * times
        loads = np.array(columns.loads, float).T
        first_link = 2 * groups + len(model.types)
        link_rows = enumerate(columns.links, first_link)
        links = [(at, row, value) for row, (terms, _) in link_rows for at, value in terms]
        rates = [column, group, rate * times / self._best[group.astype(int)]]
        time, gpus = [column, groups + group, times], [loads[0], 2 * groups + loads[1], loads[2]]
        entries = np.hstack([rates, time, gpus, np.reshape(links, (-1, 3)).T])
        entries = entries[:, np.argsort(entries[0], kind="stable")]
        self._starts = np.searchsorted(entries[0], np.arange(columns.count + 1))
        self._rows, self._entries = entries[1], entries[2]
        exact = [0 if is_exact else -np.inf for _, is_exact in columns.links]
        self._lower = np.concatenate([np.full(first_link, -np.inf), exact])
        upper = [np.full(groups, np.inf), columns.sizes, model.capacity, np.zeros(len(exact))]
        self._upper = np.concatenate(upper)
        self._slivers = model.in_rounds
        self._values, self._needs = np.zeros(columns.count), np.zeros(groups)

    def raise_level(self, slope: Floats, floor: Floats | None = None, central: bool = True) -> MaxMinLevel:
        """The greatest height at which every job gets `floor + height * slope` steps a second."""
        sizes, group_of = self._columns.sizes, self._columns.group_of
        slopes, floors = self._scaled(slope), self._scaled(floor)
        unit = slopes.max()
        values, duals = self._solve(np.zeros(self._columns.count), floors, slopes / unit, central)
        self._needs = floors + values[-1] * slopes / unit
        pressure = duals * sizes * slopes
        binding = pressure > _BINDING * pressure.max()
        return MaxMinLevel(float(values[-1] / unit), (duals / self._best / unit)[group_of], binding[group_of])

    def maximise(self, worth: Floats, floor: Floats | None = None) -> float:
        """The most steps a second in all, where a step on each GPU type has this worth."""
        column, gpu_type, rate = self._uses
        gains = np.bincount(column, rate * worth[gpu_type], self._columns.count)
        self._needs = self._scaled(floor)
        values, _ = self._solve(gains / gains.max(), self._needs, None, central=True)
        return float(gains @ values[:-1])

    def shares(self) -> Shares:
        """Of the last question."""
        noise = _NOISE * np.where(self._needs > 0, self._needs, 1)
        return disaggregate(self._columns, self._values, noise, self._slivers)

    def _scaled(self, rates: Floats | None) -> Floats:
        return np.zeros(len(self._best)) if rates is None else rates[self._firsts] / self._best

    def _solve(
        self, gains: Floats, floors: Floats, slopes: Floats | None, central: bool
    ) -> tuple[Floats, Floats]:
        """The height is the last column."""
        sizes = self._columns.sizes
        self._lower[: len(sizes)] = np.where(floors > 0, floors * sizes, -np.inf if slopes is None else 0)
        found = self._centre(gains, slopes) if central and len(self._lower) <= MOST_ROWS else None
        self._values, duals = found or self._by_highs(gains, slopes, central)
        return self._values, duals[: len(sizes)]

    def _centre(self, gains: Floats, slopes: Floats | None) -> tuple[Floats, Floats] | None:
        columns, lower, upper = self._columns, self._lower, self._upper
        sizes, capped = columns.sizes, np.isfinite(upper)
        bounded = capped | np.isfinite(lower)
        loose = np.flatnonzero(bounded & (lower != upper))
        matrix = np.zeros((len(lower), columns.count + len(loose)))
        column_of = np.repeat(np.arange(columns.count), np.diff(self._starts))
        matrix[self._rows.astype(int), column_of] = self._entries
        matrix[loose, columns.count + np.arange(len(loose))] = np.where(capped[loose], 1, -1)
        lift, row_weights, duals = np.zeros(len(lower)), np.ones(len(lower)), np.zeros(len(lower))
        lift[: len(sizes)] = 0 if slopes is None else -slopes * sizes
        row_weights[: 2 * len(sizes)] = np.tile(sizes, 2)
        sums, costs = np.where(capped, upper, lower), np.append(-gains, np.zeros(len(loose)))
        weights = np.append(columns.weights, row_weights[loose])
        found = centre(StandardForm(matrix[bounded], sums[bounded], costs, lift[bounded], weights))
        if found is None:
            return None
        duals[bounded] = found.duals
        return np.append(found.values[: columns.count], found.height), duals

    def _by_highs(self, gains: Floats, slopes: Floats | None, central: bool) -> tuple[Floats, Floats]:
        highs, sizes = self._highs, self._columns.sizes
        rising = np.zeros(0, int) if slopes is None else np.flatnonzero(slopes)
        entries = self._entries if slopes is None else np.append(self._entries, -(slopes * sizes)[rising])
        rows, free = np.append(self._rows, rising), 0 if slopes is None else np.inf
        highs.load(-np.append(gains, 1), self._lower, self._upper, self._starts, rows, entries)
        highs.confine(len(gains), -free, free)
        found = highs.relax_by("ipm", crossover=False) if central else None
        found = found or highs.relax_by("simplex", crossover=False) or highs.relax_by("ipm", crossover=True)
        if found is None:
            raise UnsolvedError(f"the allocation LP ended as {highs.status()}")
        return found.values, -found.prices

    @cached_property
    def _highs(self) -> Highs:
        return Highs()
