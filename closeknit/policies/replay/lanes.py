"""When some of a replay's jobs ran, and on what, at the resolution of a picture."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

Turn = tuple[float, float, str]
"""From, until, and the GPU type."""

LANES = 120
_COLUMNS = 400
_SHADES = 4


class Span(NamedTuple):
    since: float
    until: float
    gpu_type: str
    share: float = 1
    """Of the span, that the job ran."""


def sampled(count: int) -> Sequence[int]:
    """The jobs that get a lane: all, or some that are evenly spaced."""
    return range(count) if count <= LANES else [lane * count // LANES for lane in range(LANES)]


def coarse(turns: Sequence[Turn], makespan: float) -> list[Span]:
    """Where turns are too short to see, a span has the type that the job had most, and the share it ran."""
    width = makespan / _COLUMNS
    if not turns or len(turns) <= 1 + (turns[-1][1] - turns[0][0]) / (width or 1):
        return [Span(*turn) for turn in turns]
    columns: dict[int, Counter[str]] = defaultdict(Counter)
    for since, until, gpu_type in turns:
        for column in range(int(since / width), int(until / width) + 1):
            part = min(until / width, column + 1) - max(since / width, column)
            columns[column][gpu_type] += round(1000 * part)
    spans: list[Span] = []
    for column, parts in columns.items():
        since, until = max(column * width, turns[0][0]), min((column + 1) * width, turns[-1][1])
        if until > since and (shade := round(_SHADES * parts.total() / 1000 * width / (until - since))):
            look = parts.most_common(1)[0][0], min(1, shade / _SHADES)
            if spans and spans[-1][1:] == (since, *look):
                since = spans.pop().since
            spans.append(Span(since, until, *look))
    return spans
