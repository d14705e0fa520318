"""A limit on what all the ranges and GPU counts of one input are written out to, for input from strangers."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from closeknit.models.limits import LimitError

_room: ContextVar[tuple[int, int] | None] = ContextVar("room", default=None)
"""What is left, and the limit."""


@contextmanager
def limited_to(entries: int) -> Iterator[None]:
    token = _room.set((entries, entries))
    try:
        yield
    finally:
        _room.reset(token)


@contextmanager
def refunded_on_error() -> Iterator[None]:
    """For input that is read once more if it is faulty."""
    before = _room.get()
    try:
        yield
    except ValueError:
        _room.set(before)
        raise


def is_limited() -> bool:
    return _room.get() is not None


def charge(entries: int) -> None:
    """Call it before making them."""
    if room := _room.get():
        left, limit = room
        if entries > left:
            cause = f"ranges and GPU counts expand to more than the limit of {limit:,} entries in all"
            raise LimitError(cause)
        _room.set((left - entries, limit))
