"""What a sweep ranges over, as a user states it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from closeknit.models.errors import InputError, quoted

MAX_RUNS = 10_000


def listed(items: object) -> list[Any]:
    """A caller may give one in place of a list."""
    return list(dict.fromkeys(items if isinstance(items, list | tuple | range) else [items]))


def split(items: object) -> Iterator[Any]:
    """The same, where a string is a list with commas, as on the command line."""
    for item in items if isinstance(items, Iterable) and not isinstance(items, str) else [items]:
        yield from map(str.strip, item.strip(", ").split(",")) if isinstance(item, str) else [item]


def seeds(stated: object) -> list[int]:
    """From numbers, and such as `1,5,9` or `0-9`. Of too many, it gives one more than the limit."""
    every = (seed for one in split(stated) for seed in _seeds(str(one)))
    return list(dict.fromkeys(islice(every, MAX_RUNS + 1)))


def _seeds(text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
    if not match or not (named := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise InputError(f"must be a whole number, or a range such as 0-9, not {quoted(text)}", ("seed",))
    return named


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"the sweep has more than the limit of {MAX_RUNS:,} runs", code="pastLimit")


@contextmanager
def at_field(field: str) -> Iterator[None]:
    """A fault that is in no file is in this field."""
    try:
        yield
    except InputError as error:
        raise (error if error.file else error.at((field,))) from None
