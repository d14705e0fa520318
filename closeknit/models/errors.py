"""The one error that bad input raises, and the words it is made of."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice

Place = tuple[str | int, ...]


class InputError(ValueError):
    """Input that cannot be used. It prints as `file:line: place: cause`, as far as each is known."""

    def __init__(
        self, cause: str, place: Place = (), file: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, place, file, line)
        self.cause, self.place, self.file, self.line = cause, place, file, line

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(filter(None, [where, spell(self.place), self.cause]))


class GangError(InputError):
    """At `gangs[N]...` of a merged or edited round. The gang's name leads back to its file."""

    gang = ""


@contextmanager
def under(*place: str | int) -> Iterator[None]:
    """An `InputError` raised inside lies under this place."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, (*place, *error.place)) from None


def spell(place: Place) -> str:
    """`("gangs", 2, "name")` as `gangs[2].name`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{quoted(step)[1:-1]}" for step in place)
    return "".join(steps).removeprefix(".")


def quoted(text: object) -> str:
    """A user's text, short and with its control characters escaped."""
    text = str(text)
    return json.dumps(text if len(text) <= 80 else text[:77] + "...", ensure_ascii=not text.isprintable())


def unknown(what: str, name: str, known: Iterable[str], plural: str | None = None) -> str:
    """Say that there is no such name, and which one was likely meant."""
    names = list(islice(known, 20_000))
    by_lower = {other.lower(): other for other in names}
    close = get_close_matches(name[:200].lower(), by_lower, n=1)
    hint = f" Did you mean {quoted(by_lower[close[0]])}?" if close else ""
    if not names:
        hint = f" No {what} is defined."
    elif len(names) <= 12:
        hint += f" The {plural or what + 's'} are {', '.join(names)}."
    return f"no {what} {quoted(name)}.{hint}"


def require_known(what: str, name: str | None, known: Collection[str], place: Place) -> None:
    if name is not None and name not in known:
        raise InputError(unknown(what, name, known), place)
