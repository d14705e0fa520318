"""The one error that bad input raises, and the words it is made of."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import chain, islice

from closeknit.models.codes import InputCode
from closeknit.models.limits import MAX_FAULTS, LimitError

Place = tuple[str | int, ...]


class InputError(ValueError):
    """Input that cannot be used. It prints as `file:line: place: cause`, as far as each is known.

    These, and the stable `code`, are of its first fault. `faults` has all that were found, up to 100, each
    as an `InputError`, and `truncated` is true if there are more.
    """

    def __init__(
        self,
        cause: str,
        place: Place = (),
        file: str | None = None,
        line: int | None = None,
        *,
        code: InputCode = "invalidValue",
    ) -> None:
        super().__init__(cause, place, file, line)
        self.cause, self.place, self.file, self.line, self.code = cause, place, file, line, code
        self.truncated = False
        self._several: tuple[InputError, ...] = ()

    @property
    def faults(self) -> tuple["InputError", ...]:
        return self._several or (self,)

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(filter(None, [where, spell(self.place), self.cause]))

    def at(self, place: Place, file: str | None = None, line: int | None = None) -> "InputError":
        """Its first fault, somewhere else."""
        return InputError(self.cause, place, file, line, code=self.code)

    def moved(self, move: Callable[["InputError"], "InputError"]) -> "InputError":
        """With each of its faults put where the user would look for it."""
        return _of_several([move(fault) for fault in self.faults], self.truncated)

    def under(self, place: Place) -> "InputError":
        return self.moved(lambda fault: fault.at((*place, *fault.place)))


Faults = Iterator[InputError]


def raise_all(errors: Faults) -> None:
    """As one error, if there are any."""
    if (first := next(errors, None)) is not None:
        raise gathered(chain([first], errors))


def gathered(errors: Iterable[InputError]) -> InputError:
    """At least one error, as one. It stops looking once it has more faults than it lists."""
    faults: dict[object, InputError] = {}
    truncated = False
    for error in errors:
        for fault in error.faults:
            without_hint = fault.cause.partition('".')[0] if fault.code == "unknownName" else fault.cause
            faults.setdefault((fault.file, fault.line, fault.place, without_hint), fault)
        if truncated := error.truncated or len(faults) > MAX_FAULTS:
            break
    return _of_several(list(faults.values())[:MAX_FAULTS], truncated)


def _of_several(faults: list[InputError], truncated: bool) -> InputError:
    first, *others = faults
    if not others and not truncated:
        return first
    error = first.at(first.place, first.file, first.line)
    error._several, error.truncated = tuple(faults), truncated
    for other in others:  # for a traceback
        error.add_note(str(other))
    return error


def code_of(error: ValueError) -> InputCode:
    """Of what the parser of one value raises."""
    if isinstance(error, InputError):
        return error.code
    return "pastLimit" if isinstance(error, LimitError) else "invalidValue"


class GangError(InputError):
    """At `gangs[N]...` of a merged or edited round. The gang's name leads back to its file."""

    gang = ""


@contextmanager
def under(*place: str | int) -> Iterator[None]:
    """An `InputError` raised inside lies under this place."""
    try:
        yield
    except InputError as error:
        raise error.under(place) from None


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
        raise InputError(unknown(what, name, known), place, code="unknownName")


def repeats(
    what: str,
    names: Iterable[str | None],
    within: Place = (),
    field: Place = ("name",),
    taken: Iterable[str] = (),
) -> Faults:
    """A fault for each name that came before."""
    seen = set(taken)
    for position, name in enumerate(names):
        if name in seen:
            cause = f"there is already a {what} {quoted(name)}"
            yield InputError(cause, (*within, position, *field), code="duplicate")
        elif name is not None:
            seen.add(name)


def conflict(cause: str, *place: str | int) -> InputError:
    return InputError(cause, place, code="conflict")
