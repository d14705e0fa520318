"""Why Slurm would not start a pending job whatever the room, and when that ends."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta
from typing import NamedTuple

from closeknit.adapters.slurm.records import SlurmRecord
from closeknit.adapters.slurm.translation.listing import JobPhase, SlurmListing, phase_of
from closeknit.adapters.slurm.values import moment, words
from closeknit.models.errors import quoted
from closeknit.models.gang import Dependency, HoldEnd
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.words import duration, some

_HELD = {"JobHeldUser": "its user holds it", "JobHeldAdmin": "an administrator holds it"}
_LASTING = re.compile(
    r"QOS|Assoc|Max|Licenses|Partition(?:Down|Inactive|\w*Limit)|Invalid|BadConstraints|Account"
    r"|DependencyNever|ReservationDeleted|BurstBuffer|.*held",
    re.IGNORECASE,
)
"""Reasons that rest on what closeknit does not read, or that only a person can remove."""
_DEPENDENCY = re.compile(r"(after\w*)((?::[0-9]{1,10}(?:_[0-9*]{1,10})?(?:\+[0-9]{1,6})?)+)|singleton")
_OFFSET = re.compile(r"now(?:\+([0-9]{1,9})(second|minute|hour|day|week|)s?)?")
_SECONDS = {"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_TIMES_OF_DAY = {"midnight": 0, "elevenses": 11, "noon": 12, "fika": 15, "teatime": 16}


class JobHold(NamedTuple):
    why: str
    until: HoldEnd | None = None


class JobHolds:
    def __init__(self, listing: SlurmListing, gangs: Mapping[str, SlurmRecord]) -> None:
        """`gangs` has the job of each gang, oldest first."""
        self._listing, self._gangs = listing, gangs
        self._called: dict[str, list[str]] = defaultdict(list)
        """The gangs that an id stands for: an array's is all its tasks."""
        self._namesakes: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, job in gangs.items():
            for known in {name, job.text("ArrayJobId"), job.text("JobId")} - {""}:
                self._called[known].append(name)
            self._namesakes[_owned_name(job)].append(name)

    def of(self, gang: str, job: SlurmRecord, turn_after: str | None) -> JobHold | None:
        """`turn_after` is the task whose end lets this one of a throttled array start."""
        reason = job.text("Reason")
        if reason in _HELD or job.text("Priority") == "0" or "HOLD" in job.text("JobState").upper():
            return JobHold(_HELD.get(reason) or f"Slurm holds it ({reason or 'priority 0'})")
        if _LASTING.match(reason) or (reason == "Dependency" and not job.has("Dependency")):
            return JobHold(f"Slurm keeps it waiting for a reason that closeknit cannot foresee: {reason}")
        after = job.read("Dependency", lambda text: list(self._dependencies(gang, job, text))) or []
        is_any = "?" in job.text("Dependency")
        if is_any and not all(after):
            after = []
        needed = [one for group in after for one in group]
        if reason == "Dependency" and not needed:
            return JobHold(f"it depends on a job that no file lists: {job.text('Dependency')}")
        whys = [f"it depends on {some([one.gang for one in needed])}"] if needed else []
        if turn_after and not (is_any and needed):
            needed.append(Dependency(gang=turn_after))
            whys.append("its array may run no more tasks at once")
        if seconds := min(self._begins_in(job), MAX_SECONDS):
            whys.append(f"it may not begin for {duration(round(seconds))}")
        until = HoldEnd(seconds=seconds, after=tuple(needed), any=is_any and bool(after))
        return JobHold(", and ".join(whys), until) if whys else None

    def _dependencies(self, gang: str, job: SlurmRecord, text: str) -> Iterator[list[Dependency]]:
        """For each that has not failed, what is left of it. A job is taken to end as its dependants need."""
        for stated in re.split("[,?]", text):
            if not (match := _DEPENDENCY.fullmatch(re.sub(r"\(\w*\)$", "", stated))):
                raise ValueError(f"{quoted(stated)} is not a dependency such as afterok:123")
            if stated.endswith("(failed)"):
                continue
            if not match[1]:
                alike = self._namesakes[_owned_name(job)]
                yield [Dependency(gang=name) for name in alike[: alike.index(gang)][-1:]]
                continue
            yield [one for target in match[2][1:].split(":") for one in self._on(gang, match[1], target)]

    def _on(self, gang: str, kind: str, target: str) -> Iterator[Dependency]:
        called, _, minutes = target.partition("+")
        called = called.removesuffix("_*")
        if kind == "aftercorr":
            called = f"{called}_{gang.rpartition('_')[2]}"
        for name in self._called.get(called, ()):
            if kind != "after":
                yield Dependency(gang=name)
            elif minutes or phase_of(self._gangs[name]) is JobPhase.PENDING:
                yield Dependency(gang=name, event="start", delay=60 * int(minutes or 0))

    def _begins_in(self, job: SlurmRecord) -> float:
        listing = self._listing
        told = (
            "StartTime"
            if job.text("Reason") == "BeginTime" and not job.has("EligibleTime")
            else "EligibleTime"
        )
        windows = (listing.reservations.get(name) for name in words(job.text("Reservation")))
        opens = [
            one.read("StartTime", moment) or 0 for one in windows if one and "FLEX" not in one.text("Flags")
        ]
        dates = [job.read(told, moment), min(opens, default=None)]
        return max([job.read("Begin", self._offset) or 0, *(listing.until(date) for date in dates if date)])

    def _offset(self, text: str) -> float:
        """Of `--begin`."""
        if offset := _OFFSET.fullmatch(text.lower()):
            return int(offset[1] or 0) * _SECONDS[offset[2] or ""]
        if text.lower() in ("today", "tomorrow") or "-" in text:
            midnight = datetime.combine(datetime.fromtimestamp(self._listing.now), time())
            days = {"today": midnight, "tomorrow": midnight + timedelta(days=1)}.get(text.lower())
            return self._listing.until(days.timestamp() if days else moment(text))
        try:
            hour = _TIMES_OF_DAY.get(text.lower())
            of_day = time.fromisoformat(text.zfill(5)) if hour is None else time(hour)
        except ValueError:
            raise ValueError(
                f"{quoted(text)} is not a time such as 16:00, now+2hours or 2026-03-01T12:00"
            ) from None
        now = datetime.fromtimestamp(self._listing.now)
        return (datetime.combine(now, of_day) - now).total_seconds() % 86_400


def _owned_name(job: SlurmRecord) -> tuple[str, str]:
    return job.text("UserId").partition("(")[0], job.text("JobName")
