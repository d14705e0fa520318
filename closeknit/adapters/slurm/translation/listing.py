"""The records of all files, with one for each thing."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property

from closeknit.adapters.core.source import warn
from closeknit.adapters.slurm.records import Kind, SlurmPart, SlurmRecord, joined
from closeknit.adapters.slurm.values import moment, span
from closeknit.models.errors import quoted


class JobPhase(IntEnum):
    PENDING = 0
    RUNNING = 1
    OVER = 2


_STATES = {
    JobPhase.OVER: """
        COMPLETING CG STAGE_OUT SO COMPLETED CD CANCELLED CA FAILED F TIMEOUT TO NODE_FAIL NF PREEMPTED PR
        BOOT_FAIL BF DEADLINE DL OUT_OF_MEMORY OOM REVOKED RV
    """,
    JobPhase.RUNNING: "RUNNING R CONFIGURING CF SUSPENDED S STOPPED ST SIGNALING SI RESIZING RS",
    JobPhase.PENDING: """
        PENDING PD REQUEUED RQ REQUEUE_FED RF REQUEUE_HOLD RH SPECIAL_EXIT SE RESV_DEL_HOLD RD EXPEDITING
    """,
}
_PHASES = {state: phase for phase, states in _STATES.items() for state in states.split()}


def phase_of(job: SlurmRecord) -> JobPhase:
    """A suspended job keeps its GPUs. JSON lists the state first, and then flags."""
    state = job.text("JobState").upper().partition(",")[0]
    if (phase := _PHASES.get(state)) is None:  # `squeue -l` cuts a state at eight letters
        phase = next(
            (one for name, one in _PHASES.items() if len(state) > 7 and name.startswith(state)), None
        )
    if phase is None:
        raise job.error("JobState", f"{quoted(state)} is not the state of a job")
    return phase


def is_whole_array(job: SlurmRecord) -> bool:
    """Slurm has one record for all the tasks of an array that have not been tried yet."""
    return (
        bool(job.text("ArrayJobId") and job.text("ArrayTaskId")) and not job.text("ArrayTaskId").isdecimal()
    )


def job_name(job: SlurmRecord) -> str:
    """As `squeue` shows it."""
    if job.text("HetJobId") not in ("", "0"):
        return f"{job.text('HetJobId')}+{job.text('HetJobOffset') or 0}"
    if job.text("ArrayJobId") and job.text("ArrayTaskId"):
        return f"{job.text('ArrayJobId')}_{'*' if is_whole_array(job) else job.text('ArrayTaskId')}"
    return job.name


class SlurmListing:
    def __init__(self, parts: Sequence[SlurmPart]) -> None:
        self._all: dict[Kind, list[SlurmRecord]] = defaultdict(list)
        for part in parts:
            for record in part.records:
                self._all[record.kind].append(record)
        self.is_live = any(part.is_live for part in parts)
        self.nodes, self.partitions = _by_name(self._all["node"]), _by_name(self._all["partition"])
        self.reservations, self.gres = _by_name(self._all["reservation"]), self._all["gres"]
        self.settings = _by_name(self._all["settings"]).get("")
        self.jobs = {name: job for name, job in self._jobs() if phase_of(job) is not JobPhase.OVER}

    def setting(self, key: str) -> str:
        return self.settings.text(key) if self.settings else ""

    def scheduler_parameter(self, name: str, usual: int) -> int:
        stated = re.search(rf"\b{name}=([0-9]{{1,7}})\b", self.setting("SchedulerParameters"), re.IGNORECASE)
        return int(stated[1]) if stated else usual

    def _jobs(self) -> Iterator[tuple[str, SlurmRecord]]:
        """Files are taken one after another, so those that have a job furthest on are believed."""
        named: dict[str, list[SlurmRecord]] = defaultdict(list)
        for job in self._all["job"]:
            others = named[job_name(job)]
            if job.has("Script") and others and job.text("Script") != others[0].text("Script"):
                raise job.error(
                    "JobName", f"there is already a job {quoted(job.name)}, at {others[0].locate('')}"
                )
            others.append(job)
        # `squeue -O JobID` gives a task or a component the plain number that other sources give as its JobId.
        for name, jobs in list(named.items()):
            for number in {job.text("JobId") for job in jobs} - {name}:
                jobs += named.pop(number, ())
        for name, jobs in named.items():
            furthest = max(map(phase_of, jobs))
            yield name, joined([job for job in jobs if phase_of(job) is furthest])

    @cached_property
    def clock(self) -> float | None:
        """No output need say when it was taken. It was no sooner than anything that it tells as past."""
        return max(self._moments(), default=None)

    def _moments(self) -> Iterator[float]:
        yield from filter(None, (one.read("AsOf", moment) for one in self._all["settings"]))
        for job in self.jobs.values():
            yield from filter(None, (job.read(key, moment) for key in ("SubmitTime", "LastSchedEval")))
            if phase_of(job) is JobPhase.RUNNING and (start := job.read("StartTime", moment)):
                yield start + (age_of(job) or 0)

    @cached_property
    def now(self) -> float:
        """For what has a date, where the files give no clock."""
        if self.clock is None:
            warn("Slurm's files do not say when they were taken, so their dates count from the present")
        return self.clock or float(int(time.time()))

    def until(self, when: float) -> float:
        return max(0, when - self.now)


def age_of(job: SlurmRecord) -> float | None:
    """How long a running job has run, if that is told without a clock."""
    age, limit, left = job.read("RunTime", span), limit_of(job), job.read("TimeLeft", span)
    if age is None and limit and left is not None:
        age = limit - left
    return age if age is not None and 0 <= age < math.inf else None


def limit_of(job: SlurmRecord) -> float | None:
    """Its own time limit, where 0 stands for none."""
    if job.text("TimeLimit").lower().startswith("partition"):
        return None
    limit = job.read("TimeLimit", span)
    return math.inf if limit == 0 else limit


def _by_name(records: Iterable[SlurmRecord]) -> dict[str, SlurmRecord]:
    named: dict[str, list[SlurmRecord]] = defaultdict(list)
    for record in records:
        named[record.name].append(record)
    return {name: joined(alike) for name, alike in named.items()}
