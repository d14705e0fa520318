"""A trace: the jobs that reach a cluster over time, and the nodes that leave it for a while."""

from dataclasses import dataclass

from closeknit.models.gang import Gang, HoldEnd
from closeknit.models.throughputs import JobKind

MAX_JOBS = 2_000_000
MAX_OUTAGES = 1_000_000


@dataclass(frozen=True, slots=True)
class RecordedRun:
    """When and where a job really ran."""

    waited: float
    """Seconds from its arrival to its start."""
    nodes: tuple[str, ...] = ()
    """Empty if the trace does not say."""


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    arrival: float
    """Seconds."""
    work: float
    """What it must do, at some rate a second. Placers run it at a rate of 1, so there it is seconds."""
    asks: Gang
    """A waiting gang, of one role in a trace. Alike jobs share one object, so its name means nothing."""
    estimate: float | None = None
    """The run time that a scheduler is told, which may be wrong."""
    line: int | None = None
    """Where it stands in its file."""
    account: str | None = None
    held_until: HoldEnd | None = None
    """No scheduler sees it before then. Its seconds count from 0, and it names other jobs."""
    recorded: RecordedRun | None = None

    @property
    def gpus(self) -> float:
        return sum([role.replicas * role.milli_gpus for role in self.asks.roles]) / 1000


@dataclass(frozen=True, slots=True)
class Outage:
    """What runs on the node at `start` is lost."""

    node: str
    start: float
    end: float
    """Infinite for a node that never returns."""


@dataclass(frozen=True, slots=True)
class TrainingJob:
    """A job whose work is counted in training steps, as in Gavel."""

    name: str
    kind: JobKind
    steps: float
    arrival: float = 0
    weight: float = 1
    slo: float | None = None
    """Its deadline, as a multiple of its run time alone on the reference GPU type."""
    line: int | None = None
    """Where it stands in its file."""
    asks: Gang | None = None
    """The pods of a job from a trace of run times. Its steps are seconds, on any type that it accepts."""
