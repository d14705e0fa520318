"""A limit on what all the ranges and GPU counts of one input are written out to, for input from strangers."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_room: ContextVar[tuple[int, int] | None] = ContextVar("room", default=None)
"""What is left, and the limit."""


@contextmanager
def limited_to(entries: int) -> Iterator[None]:
    token = _room.set((entries, entries))
    try:
        yield
    finally:
        _room.reset(token)


def is_limited() -> bool:
    return _room.get() is not None


def charge(entries: int) -> None:
    """Call it before making them."""
    if room := _room.get():
        left, limit = room
        if entries > left:
            cause = f"ranges and GPU counts expand to more than the limit of {limit:,} entries in all"
            raise ValueError(cause)
        _room.set((left - entries, limit))
