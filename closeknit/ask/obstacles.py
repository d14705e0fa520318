"""What a waiting gang waits for, read from a replay."""

import math
from collections import defaultdict
from collections.abc import Iterator

from closeknit.models import Pod, hostlist
from closeknit.models.words import roughly, some
from closeknit.planning.forecast.outlook import Course, Outlook
from closeknit.planning.timeline.state import Spell
from closeknit.state.gangs.as_held import as_held
from closeknit.state.outcome import nodes_of

_AT_ONCE = 1
"""Seconds."""


class Obstacles:
    def __init__(self, outlook: Outlook, course: Course) -> None:
        self._outlook, self._course = outlook, course
        self._gangs = {gang.name: gang for gang in outlook.round.gangs}
        self._first: dict[int, Spell] = {}
        self._on: dict[str, list[tuple[Spell, Pod]]] = defaultdict(list)
        self._ending: dict[float, list[Spell]] = defaultdict(list)
        for spell in sorted(course.spells, key=lambda spell: spell.since):
            self._first.setdefault(spell.job, spell)
            self._ending[spell.until].append(spell)
            for pod in spell.seat.pods:
                self._on[pod.node].append((spell, pod))
        self._impossible: dict[int, str] = {}

    def nodes(self, job: int) -> tuple[str, ...]:
        return nodes_of(self._first[job].seat.pods)

    def of(self, job: int) -> tuple[tuple[str, ...], str]:
        """The gangs that end before it starts and so make its room, and all that it waits for in words."""
        gang, own = self._gangs[self._course.jobs[job].name], self._first.get(job)
        if own is None:
            return (), self._why_never(job) or gang.hold or "no room comes free for it under this placer"
        if not own.since:
            return (), "there is room for it"
        before, windows = self._in_its_place(own), list(self._windows(own))
        if not (gang.hold or windows or any(own.since - spell.until < _AT_ONCE for spell in before)):
            before = [*self._ending[own.since], *before]  # they free its quota, or let a gang ahead start
        names = tuple(dict.fromkeys(self._course.jobs[spell.job].name for spell in before))
        reasons = [*filter(None, [gang.hold]), *windows]
        if names and not (reasons and own.since - before[0].until >= _AT_ONCE):
            reasons.append(f"the end of {some(names)}")
        return names, "; ".join(reasons) or f"its turn, or a tighter place, for {roughly(own.since)}"

    def _in_its_place(self, own: Spell) -> list[Spell]:
        """The last to leave first."""
        spells = {
            id(spell): spell
            for pod in own.seat.pods
            for spell, other in self._on[pod.node]
            if 0 < spell.until <= own.since
            if not (pod.gpus and other.gpus and set(pod.gpus).isdisjoint(other.gpus))
        }
        return sorted(spells.values(), key=lambda spell: -spell.until)

    def _windows(self, own: Spell) -> Iterator[str]:
        for window in self._outlook.round.maintenance:
            if window.duration is not None and abs(window.starts_in + window.duration - own.since) < _AT_ONCE:
                yield f"the end of {window.name or 'the maintenance'} on {hostlist.compress(window.nodes)}"

    def _why_never(self, job: int) -> str:
        """The solver's reason once all that ever ends has ended. It is empty for a gang on hold."""
        round, course = self._outlook.round, self._course
        if (gang := self._gangs[course.jobs[job].name]).hold:
            return ""
        if (key := id(course.jobs[job].asks)) not in self._impossible:
            endless = (spell for spell in self._first.values() if course.jobs[spell.job].work == math.inf)
            daemons = [
                as_held(self._gangs[name], spell.seat.pods)
                for spell in endless
                if (name := course.jobs[spell.job].name) in self._gangs
            ]
            windows = tuple(one for one in round.maintenance if one.duration is None)
            alone = round.replace(gangs=(*daemons, gang), reservations=(), maintenance=windows)
            unplaced = self._outlook.session.solve(alone, effort=0).unplaced
            self._impossible[key] = next((one.message for one in unplaced if one.gang == gang.name), "")
        return self._impossible[key]
