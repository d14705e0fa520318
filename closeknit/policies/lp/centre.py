"""The optimum of a small LP that lies in the middle of all its optima: their weighted analytic centre.

It is where the central path ends. A general solver stops wherever its heuristics leave it near that end, and
that moves a replay's figures by several percent. This follows the path, so the answer is the LP's own.
"""

from contextlib import nullcontext, suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from closeknit.numerics.arrays import Floats

MOST_ROWS = 400
"""A step solves a dense system of this size."""
_TINY, _THREADED = 16, 40
_GAP = 1e-7
_LEAST_SCALE = 1e-2
_OFF_CENTRE = 0.01
_MOST_STEPS = 80


class StandardForm(NamedTuple):
    """The least `costs @ x - height`, where `matrix @ x + lift * height == sums` and `x >= 0`."""

    matrix: Floats
    sums: Floats
    costs: Floats
    lift: Floats
    """All zeros for a problem without a height."""
    weights: Floats
    """How many alike variables each stands for."""


class Centre(NamedTuple):
    values: Floats
    height: float
    duals: Floats


def centre(problem: StandardForm) -> Centre | None:
    """None if rounding keeps the steps from getting there."""
    if len(problem.sums) <= _TINY:
        return _remembered(tuple((part.tobytes(), part.shape) for part in problem))
    with _threads().limit(limits=1, user_api="blas") if len(problem.sums) > _THREADED else nullcontext():
        return _guarded(problem)


@lru_cache(maxsize=4096)
def _remembered(parts: tuple[tuple[bytes, tuple[int, ...]], ...]) -> Centre | None:
    """A blind policy sees little more than how many jobs there are, so its problems recur."""
    return _guarded(StandardForm(*(np.frombuffer(data).reshape(shape) for data, shape in parts)))


def _guarded(problem: StandardForm) -> Centre | None:
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        return _follow(problem)
    return None


@cache
def _threads() -> Any:
    """At this size threads only wait for each other, and in a sweep for those of other processes."""
    return ThreadpoolController()


def _follow(problem: StandardForm) -> Centre | None:
    """Newton's steps on `x * reduced == weights * mu`, for a falling mu."""
    matrix, sums, costs, lift, weights = problem
    rows, total, rises = len(sums), weights.sum(), float(lift.any())
    x, reduced, duals = weights / 3, np.full(len(costs), 15 / total), np.zeros(rows)
    height = stride = 0.0
    system, right = np.zeros((rows + 1, rows + 1)), np.zeros(rows + 1)
    system[:rows, rows] = system[rows, :rows] = lift
    system[rows, rows] = 1 - rises
    diagonal = system.reshape(-1)[: rows * (rows + 2) : rows + 2]
    for _ in range(_MOST_STEPS):
        short, slack = sums - matrix @ x - lift * height, costs - duals @ matrix - reduced
        mu, least = x @ reduced / total, _GAP * max(abs(float(costs @ x - height)), _LEAST_SCALE) / total
        if mu < 2 * least and np.abs(x * reduced / (weights * mu) - 1).max() < _OFF_CENTRE:
            feasible = (np.abs(short) < _GAP * (1 + np.abs(sums))).all() and np.abs(slack).max() < _GAP
            if feasible:
                return Centre(x, height, duals)
        ratio = x / reduced
        towards = max(least, mu * max(0.02, 0.4 * (1 - stride))) * weights / reduced - x
        system[:rows, :rows] = (matrix * ratio) @ matrix.T
        diagonal *= 1 + 1e-14
        right[:rows], right[rows] = short - matrix @ (towards - ratio * slack), -rises - lift @ duals
        step = np.linalg.solve(system, right)
        d_reduced = slack - step[:rows] @ matrix
        d_x = towards - ratio * d_reduced
        primal, dual = (0.99 / max(0.99, -change.min()) for change in (d_x / x, d_reduced / reduced))
        x, height = x + primal * d_x, height + primal * step[rows]
        duals, reduced, stride = duals + dual * step[:rows], reduced + dual * d_reduced, min(primal, dual)
    return None
