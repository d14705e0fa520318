"""Where a pass leaves its overview and its decisions."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock

from closeknit.binder.board.overview import Overview
from closeknit.models import Plan, hostlist
from closeknit.models.words import counted
from closeknit.state.outcome import nodes_of

_OF_GANGS, _OF_SINGLE_PODS = 50, 10


@dataclass(frozen=True)
class DecisionNote:
    at: float
    gang: str
    action: str
    detail: str


class Board:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self.overview: Overview | None = None
        """None before the first pass, and on a standby."""
        self.leader = ""
        """Whom a standby waits for."""
        self._lock, self._standing = Lock(), set[tuple[str, str, str]]()
        self._of_gangs = deque[DecisionNote](maxlen=_OF_GANGS)
        self._of_single_pods = deque[DecisionNote](maxlen=_OF_SINGLE_PODS)
        """Apart, or a busy cluster's would push out all others."""

    def note(self, overview: Overview, stopped: Mapping[str, str]) -> None:
        """`stopped` has why gangs are stopped apart from the plan. What still stands is not noted again."""
        decided = [*_decided(overview.plan), *((gang, "stop", why) for gang, why in stopped.items())]
        with self._lock:
            for gang, action, detail in (one for one in decided if one not in self._standing):
                is_single = gang in overview.origins and len(overview.origins[gang].pods) == 1
                notes = self._of_single_pods if is_single and action == "place" else self._of_gangs
                notes.append(DecisionNote(overview.at, gang, action, detail))
        self.overview, self._standing = overview, set(decided)

    def decisions(self) -> list[DecisionNote]:
        """The newest first."""
        with self._lock:
            return sorted([*self._of_gangs, *self._of_single_pods], key=lambda one: -one.at)


def _decided(plan: Plan) -> list[tuple[str, str, str]]:
    reserved = (one for one in plan.reservations if one.nodes)
    return [
        *((one.gang, "reserve", counted(len(one.nodes), "node")) for one in reserved),
        *((one.gang, one.action, f"for {one.for_}") for one in plan.evictions),
        *((one.gang, "place", hostlist.compress(nodes_of(one.pods))) for one in plan.placements),
    ]
