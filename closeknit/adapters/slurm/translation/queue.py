"""Slurm's queue as gangs: in its order, with arrays written out, and with each job's times and holds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.adapters.core.source import Decoded
from closeknit.adapters.slurm.records import SlurmRecord
from closeknit.adapters.slurm.translation.gangs import Fields, JobComponent, SlurmCluster, shape_of
from closeknit.adapters.slurm.translation.holds import JobHold, JobHolds
from closeknit.adapters.slurm.translation.listing import JobPhase, age_of, is_whole_array, phase_of
from closeknit.adapters.slurm.translation.occupancy import GpuOccupancy, certainty
from closeknit.adapters.slurm.values import least, moment, numbers, span, words
from closeknit.models import Gang
from closeknit.models.limits import MAX_GANGS, MAX_NAME, MAX_SECONDS

RESERVATION = "slurm/reservation/"
"""A job has such a label for each reservation that it may run in."""

_Turn = tuple[bool, int, int]
"""Slurm starts jobs with a reservation first, then by their partition's tier, and then by priority."""


@dataclass
class _QueuedJob:
    """What becomes one gang, or the alike gangs of an array."""

    components: list[JobComponent]

    @property
    def job(self) -> SlurmRecord:
        return self.components[0].job

    @property
    def runs(self) -> bool:
        return phase_of(self.job) is JobPhase.RUNNING

    @property
    def turn(self) -> _Turn:
        """`squeue` lists jobs by priority, also where it does not print it. A script comes last."""
        job = self.job
        priority = job.read("Priority", least) if job.has("Priority") else -int(job.text("Row") or 2**32)
        return bool(job.text("Reservation")), self.components[0].partitions.tier, priority or 0


class SlurmQueue:
    def __init__(self, cluster: SlurmCluster, occupancy: GpuOccupancy) -> None:
        self._cluster, self._listing = cluster, cluster.listing
        entries: dict[str, _QueuedJob] = {}
        for name in sorted(self._listing.jobs, key=self._age):
            component = JobComponent(self._listing.jobs[name], cluster)
            gang = name.rpartition("+")[0] if component.job.text("HetJobId") not in ("", "0") else name
            entries.setdefault(gang, _QueuedJob([])).components.append(component)
        running = [one for entry in entries.values() if entry.runs for one in entry.components]
        for one in sorted(running, key=lambda one: certainty(one.job, one.demand)):
            if phase_of(one.job) is JobPhase.RUNNING:
                one.holdings = occupancy.seat(one.job, one.demand)
        self.components = [one for entry in entries.values() for one in entry.components]
        self._entries = dict(self._written_out(entries))
        self._ranks = {turn: rank for rank, turn in enumerate(sorted({one.turn for one in entries.values()}))}
        self._top_of_tier = {
            tier: rank for (is_reserved, tier, _), rank in self._ranks.items() if not is_reserved
        }

    def _age(self, name: str) -> tuple[bool, list[int]]:
        """Ids count up, and a script has not been submitted yet."""
        job = self._listing.jobs[name]
        ids = job.text("HetJobOffset") if job.has("Script") else name.replace("*", "9" * 10)
        return job.has("Script"), [int(number) for number in re.findall("[0-9]{1,10}", ids)]

    def _written_out(self, entries: dict[str, _QueuedJob]) -> Iterator[tuple[str, _QueuedJob]]:
        count = len(entries)
        for name, entry in entries.items():
            if not is_whole_array(entry.job):
                yield name, entry
                continue
            tasks = entry.job.read("ArrayTaskId", lambda text: numbers(text.partition("%")[0])) or []
            if (count := count + len(tasks)) > MAX_GANGS:
                raise entry.job.error("ArrayTaskId", f"takes the round past its limit of {MAX_GANGS:,} gangs")
            yield from ((own, entry) for task in tasks if (own := f"{name[:-1]}{task}") not in entries)

    def gangs(self) -> Iterator[tuple[Gang, SlurmRecord]]:
        holds = JobHolds(self._listing, {name: entry.job for name, entry in self._entries.items()})
        made = {id(entry): entry for entry in self._entries.values()}
        alike = {key: self._gang(entry) for key, entry in made.items()}
        faults = {key: _fault(entry) for key, entry in made.items()}
        turns = self._turns({name: alike[id(entry)] for name, entry in self._entries.items()})
        for name, entry in self._entries.items():
            hold = None if entry.runs else faults[id(entry)] or holds.of(name, entry.job, turns.get(name))
            held = {"hold": hold.why[:2000], "hold_until": hold.until} if hold else {}
            yield alike[id(entry)].replace(name=_printable(name), **held), entry.job

    def _turns(self, gangs: dict[str, Gang]) -> dict[str, str]:
        """In an array that runs n tasks at once, each follows the one that is n before it to end."""
        arrays: dict[str, list[str]] = defaultdict(list)
        for name, entry in self._entries.items():
            arrays[entry.job.text("ArrayJobId")].append(name)
        turns: dict[str, str] = {}
        for tasks in (tasks for array, tasks in arrays.items() if array):
            jobs = {id(job): job for job in (self._entries[name].job for name in tasks)}
            if most := max(map(_throttle, jobs.values())):
                tasks.sort(key=lambda name: (not gangs[name].placement, gangs[name].duration or math.inf))
                turns |= zip(tasks[most:], tasks, strict=False)
        return turns

    def _gang(self, entry: _QueuedJob) -> Gang:
        job, partitions = entry.job, entry.components[0].partitions
        labels = {
            "slurm/name": job.values.get("JobName", ""),
            "slurm/user": job.text("UserId").partition("(")[0],
            "slurm/partition": ",".join(partitions.names),
        } | {f"{RESERVATION}{name}": "true" for name in words(job.text("Reservation"))}
        is_reserved, tier, _ = entry.turn
        gives_way = entry.runs and partitions.gives_way and not is_reserved
        stated = shape_of(entry.components) | self._times(entry)
        stated |= {
            "name": "job",
            "queue": self._queue(job, partitions.names),
            "labels": {key: _printable(value) for key, value in labels.items() if value},
            # Priority is an order in Slurm. So a job that gives way ranks with the first of its tier.
            "priority": self._top_of_tier[tier] if gives_way else self._ranks[entry.turn],
            "preemptible": gives_way,
            "preempts": not is_reserved,
        }
        return Decoded(stated, lambda _: job.locate("")).parse(Gang)

    def _queue(self, job: SlurmRecord, partitions: list[str]) -> str | None:
        """Its account, or of listed queues the first that is its account, partition or QOS."""
        known, names = self._cluster.around.queues, (job.text("Account"), *partitions, job.text("QOS"))
        return next((name for name in names if name in known), None) if known else names[0] or None

    def _times(self, entry: _QueuedJob) -> Fields:
        job, clock = entry.job, self._listing.clock
        limit = max(one.partitions.time_limit for one in entry.components)

        def since(key: str) -> float | None:
            when = job.read(key, moment)
            return None if when is None or clock is None else min(max(0, clock - when), MAX_SECONDS)

        if not entry.runs:
            return {"duration": limit if limit < math.inf else None, "waited": since("SubmitTime") or 0}
        age = since("StartTime") if (told := age_of(job)) is None else told
        left = job.read("TimeLeft", span)
        if left is None and not job.has("TimeLimit") and clock and (end := job.read("EndTime", moment)):
            left = end - clock
        left = limit - (age or 0) if left is None else left
        return {"duration": max(0, left) if left <= MAX_SECONDS else None, "ranFor": age}


def _fault(entry: _QueuedJob) -> JobHold | None:
    why = None if entry.runs else next(filter(None, (one.fault() for one in entry.components)), None)
    return JobHold(why) if why else None


def _throttle(job: SlurmRecord) -> int:
    stated = job.read("ArrayTaskId", lambda text: least(text.partition("%")[2] or "0"))
    return job.read("ArrayTaskThrottle", least) or stated or 0


def _printable(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)[:MAX_NAME]
