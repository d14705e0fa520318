"""Tell a job why it waits and when it should start, by Events on its Job, its JobSet and the like."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from threading import Lock, Thread

from closeknit.binder.board.overview import FITS, Overview, WaitingGang
from closeknit.binder.context import LeaderContext
from closeknit.kube.cache import Cache
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import uid_of
from closeknit.models.words import counted, duration

log = logging.getLogger(__name__)

_TICK = 1.0
_REST = 20
"""After working out the starts it rests for so many times as long, since the passes need the same core."""
_PER_TICK = 5
"""Events. The others wait their turn, so a long queue floods nobody."""
_QUIET = 4.0
"""Seconds of waiting that need no word: its pods may still be arriving."""
_NEWS_AFTER = 30.0
"""Seconds between two Events on one owner, if the reason has changed or the start has moved."""
_REWORD_AFTER = 600.0
"""And if only the wording has."""
_REPEAT_AFTER = 1860.0
"""And if nothing has: the API server forgets an Event after an hour."""
_LEAST_DRIFT, _DRIFT_SHARE = 120.0, 0.2
"""A start has moved if it is off by so many seconds, and by this share of the time that was left."""
_OWNERS = 8
"""Of one gang's pods. A JobSet may have hundreds of Jobs."""
_DEPTH = 5
_LONGEST_REASON = 700
"""Characters, so that an Event has room for the start."""


@dataclass(frozen=True)
class OwnerNotice:
    owner: Object
    waits: WaitingGang
    """The oldest of its gangs."""
    others: int


class OwnerNotices:
    """Which Events are due. It writes nothing itself."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._overview: Overview | None = None
        self._wanted: dict[str, OwnerNotice] = {}
        self._told: dict[str, tuple[OwnerNotice, float]] = {}
        """Both by the owner's uid."""
        self._started: list[OwnerNotice] = []

    def follow(self, overview: Overview) -> None:
        if overview is self._overview:
            return
        owners, gangs = dict[str, Object](), defaultdict[str, list[WaitingGang]](list)
        for waits in overview.waiting:
            pods = self._cache.known(pod.uid for pod in overview.origins[waits.gang].pods.values())
            direct = {uid_of(owner): owner for pod in pods if (owner := _controller(pod))}
            chains = (self._and_above(owner) for owner in islice(direct.values(), _OWNERS))
            for uid, owner in {uid_of(owner): owner for chain in chains for owner in chain}.items():
                owners[uid] = owner
                gangs[uid].append(waits)
        self._overview = overview
        self._wanted = {uid: OwnerNotice(owners[uid], own[0], len(own) - 1) for uid, own in gangs.items()}
        for uid in self._told.keys() - self._wanted.keys():
            origin = overview.origins.get((last := self._told.pop(uid)[0]).waits.gang)
            if origin and any(pod.node for pod in origin.pods.values()):
                self._started.append(last)

    def due(self, now: float, at_once: bool = False) -> Iterator[tuple[Object, str, str]]:
        """Owners, each with a reason and a message. Whoever has heard nothing for longest is first."""
        most, quiet = (None, 0) if at_once else (_PER_TICK, _QUIET)
        started = self._started[:most]
        del self._started[:most]
        for one in started:
            yield one.owner, "Placed", f"{one.waits.gang} has its nodes, after waiting {_since(one.waits)}"
        uids = [uid for uid, one in self._wanted.items() if self._is_due(one, now, quiet)]
        for uid in sorted(uids, key=lambda uid: self._told[uid][1] if uid in self._told else 0)[:most]:
            self._told[uid] = (one := self._wanted[uid]), now
            yield one.owner, "Waiting", _message(one, now)

    def _is_due(self, notice: OwnerNotice, now: float, quiet: float) -> bool:
        waits = notice.waits
        if waits.reason == FITS or now < waits.since + quiet:
            return False
        if (told := self._told.get(uid_of(notice.owner))) is None:
            return True
        last, when = told[0].waits, told[1]
        if _cause(waits) != _cause(last) or _has_moved(last.starts_at, waits.starts_at, when, now):
            return now >= when + _NEWS_AFTER
        is_reworded = (waits.message, notice.others) != (last.message, told[0].others)
        return now >= when + (_REWORD_AFTER if is_reworded else _REPEAT_AFTER)

    def _and_above(self, owner: Object | None) -> Iterator[Object]:
        """A LeaderWorkerSet's workers hang under their leader's pod."""
        for _ in range(_DEPTH):
            if owner is None:
                return
            if owner["kind"] != "Pod":
                yield owner
            known = self._cache.get(uid_of(owner))
            is_here = known and known["metadata"].get("namespace") == owner["metadata"]["namespace"]
            owner = _controller(known) if known and is_here else None


class OwnerWriter:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader, self._notices, self._writing = leader, OwnerNotices(leader.cache), Lock()
        self._rests_until = 0.0
        Thread(target=self._keep_writing, name="owners", daemon=True).start()

    def write(self, at_once: bool = False) -> None:
        with self._writing:
            began, overview = time.thread_time(), self._leader.metrics.board.overview
            if overview and (at_once or time.monotonic() >= self._rests_until):
                self._notices.follow(overview)
                self._rests_until = time.monotonic() + _REST * (time.thread_time() - began)
            for owner, reason, message in self._notices.due(time.time(), at_once):
                self._leader.events.record(owner, reason, message)

    def _keep_writing(self) -> None:
        while not self._leader.api.closed.wait(_TICK):
            try:
                self.write()
            except Exception:  # one bad overview must not silence it for good
                self._leader.metrics.errors.inc()
                log.exception("cannot tell the owners")


def _controller(object: Object) -> Object | None:
    """As much of it as an Event needs. It may be of a kind that is not watched."""
    metadata = object["metadata"]
    for one in metadata.get("ownerReferences", ()):
        if one.get("controller"):
            named = {"namespace": metadata["namespace"], "name": one["name"], "uid": one["uid"]}
            return {"apiVersion": one["apiVersion"], "kind": one["kind"], "metadata": named}
    return None


def _cause(waits: WaitingGang) -> str:
    """Holds that begin alike count as one reason."""
    return waits.message[:24] if waits.reason == "hold" else waits.reason


def _has_moved(told: float | None, expected: float | None, when: float, now: float) -> bool:
    if told is None or expected is None:
        return told != expected
    drift = max(_LEAST_DRIFT, _DRIFT_SHARE * (told - when))
    has_passed = when < told < now - _LEAST_DRIFT
    return has_passed or (abs(expected - told) > drift and max(expected, told) > now)


def _since(waits: WaitingGang) -> str:
    return f"since {timestamp(waits.since)}"


def _message(notice: OwnerNotice, now: float) -> str:
    waits, start = notice.waits, "Its start cannot be foreseen yet"
    if waits.starts_at is not None and waits.starts_at > now:
        left = duration(60 * math.ceil((waits.starts_at - now) / 60))
        start = f"It should start at about {timestamp(60 * math.ceil(waits.starts_at / 60))}, in {left}"
    elif waits.starts_at is not None:
        start = "It is due, and starts when the jobs before it end"
    others = f" {counted(notice.others, 'more gang')} of this {notice.owner['kind']} must wait too."
    why = waits.message[:_LONGEST_REASON].rstrip(".")
    return f"{waits.gang} has waited {_since(waits)}: {why}. {start}.{others * bool(notice.others)}"
