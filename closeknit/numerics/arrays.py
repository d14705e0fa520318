"""The types of arrays, and numbers for values."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


def numbered(values: Iterable[Hashable]) -> tuple[Ints, list[int]]:
    """Give equal values one number. Also returns where each number first occurs."""
    numbers: dict[Hashable, int] = {}
    column = np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)
    return column, np.unique(column, return_index=True)[1].tolist()
