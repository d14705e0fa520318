"""Reading, for a process that keeps one round until it exits."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from closeknit.adapters.core.source import Part
from closeknit.adapters.merge import merge
from closeknit.adapters.read import faults_in, read_parts
from closeknit.models import Round
from closeknit.models.document import collector_paused
from closeknit.models.errors import require_known
from closeknit.models.options import InvalidGangs


def load_round(
    files: Sequence[str], levels: str | None = None, invalid_gangs: InvalidGangs | None = None
) -> Round:
    return load_with_parts(files, levels, invalid_gangs)[0]


@contextmanager
def loaded(
    files: Sequence[str], levels: str | None, invalid_gangs: InvalidGangs | None = None
) -> Iterator[Round]:
    """For a command that solves it. What the solver refuses gets its file and line."""
    round, parts = load_with_parts(files, levels, invalid_gangs)
    with faults_in(lambda: parts):
        yield round


def load_with_parts(
    files: Sequence[str], levels: str | None, invalid_gangs: InvalidGangs | None = None
) -> tuple[Round, list[Part]]:
    """Frozen, or the cycle collector would walk a large round again and again, inside the time limit."""
    with collector_paused():
        parts = read_parts(files, None if levels is None else levels.replace(",", " ").split(), invalid_gangs)
        round = merge(parts)
        gc.freeze()
    return round, parts


def check_gang(round: Round, gang: str | None) -> None:
    require_known("gang", gang, [one.name for one in round.gangs], ("--gang",))
