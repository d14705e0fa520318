"""Gangs that the API server refused wait ever longer, and for a while keep off the nodes in question."""

import math
from dataclasses import dataclass

from closeknit.kube.client.retries import backoff

_FIRST, _LONGEST = 1.0, 60.0
_REMEMBERED = 60.0
"""Seconds after its pause for which a refusal still counts."""


@dataclass(frozen=True)
class BackoffEntry:
    message: str
    pause: float
    until: float
    nodes: frozenset[str]


class Backoff:
    def __init__(self) -> None:
        self.refusals: dict[str, BackoffEntry] = {}

    def refuse(self, gang: str, message: str, now: float, node: str | None = None) -> None:
        last = self.refusals.get(gang)
        pause = backoff(1, last.pause, _LONGEST) if last else _FIRST
        nodes = frozenset([*(last.nodes if last else ()), *([node] if node else ())])
        self.refusals[gang] = BackoffEntry(message, pause, now + pause, nodes)

    def expire(self, now: float) -> float:
        """Gives the time of the next change."""
        self.refusals = {gang: one for gang, one in self.refusals.items() if one.until + _REMEMBERED > now}
        ends = (one.until + _REMEMBERED * (one.until <= now) for one in self.refusals.values())
        return min(ends, default=math.inf)
