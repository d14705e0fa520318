"""All that changes during a replay, as plain data. A job is known by its position in the trace."""

from dataclasses import dataclass, field

from closeknit import defaults
from closeknit.models import Pod


@dataclass(frozen=True, slots=True)
class JobPlacement:
    """Where a job runs, and how well."""

    gpus: float
    """Those that count as busy."""
    rate: float = 1.0
    """Work done in a second."""
    pods: tuple[Pod, ...] = ()
    hops: int = 0
    excess_hops: int = 0


@dataclass(slots=True)
class RunningJob:
    """A job in one seat."""

    seat: JobPlacement
    seated: float
    """When it last started or moved."""
    booked: float
    """Its record is complete up to this time."""
    works_from: float
    """When its start-up ends."""
    due: float | None = None
    """When it will finish. Never, at a rate of 0."""


@dataclass(frozen=True, slots=True)
class Spell:
    """A job's stay in one seat."""

    job: int
    seat: JobPlacement
    since: float
    until: float
    works_from: float
    lost: float = 0
    """The seconds at its end whose work is lost."""

    def gpu_seconds_of_work(self, by: float) -> float:
        return self.seat.gpus * self.seat.rate * max(0, min(by, self.until - self.lost) - self.works_from)


@dataclass(slots=True)
class JobHistory:
    """What has happened to one job. Times are seconds."""

    name: str
    arrival: float
    gpus: float
    left: float
    """Of its work."""
    start: float | None = None
    end: float | None = None
    refusal: str | None = None
    """Why it never finished."""
    waited: float = 0
    ran: float = 0
    gpu_seconds: float = 0
    hop_seconds: float = 0
    excess_hop_seconds: float = 0
    moves: int = 0
    restarts: int = 0
    """After a failure or a preemption."""
    lost: float = 0
    """The seconds that failures have cost it: the work undone, the wait, and the start-up."""
    failed_at: float | None = None
    """While it waits after one."""


@dataclass(slots=True)
class ReplayState:
    now: float = 0
    records: list[JobHistory] = field(default_factory=list)
    """One for each job that has arrived."""
    waiting: dict[int, float] = field(default_factory=dict)
    """Since when."""
    running: dict[int, RunningJob] = field(default_factory=dict)
    down: dict[str, int] = field(default_factory=dict)
    """The outages under way on each node."""
    outage_steps: int = 0
    """The starts and ends of outages that have passed."""
    wake: float | None = None
    """When the scheduler wants its next turn, if nothing happens before."""


@dataclass(frozen=True)
class RestartCosts:
    """In seconds. A job's first start-up and its periodic checkpoints are part of its duration."""

    checkpoint: float | None = None
    """To save a job that is about to move, which whoever takes its place waits for. By default none is."""
    startup: float = defaults.STARTUP_TIME
    """From getting new GPUs to working again."""
    checkpoint_every: float = defaults.CHECKPOINT_EVERY
    """A job that fails or is preempted loses its work since the last of these. 0 loses nothing."""

    @property
    def of_a_move(self) -> float:
        """On average."""
        return self.startup + (self.checkpoint_every / 2 if self.checkpoint is None else self.checkpoint)

    def lost(self, worked: float) -> float:
        """The seconds of work that are lost after this long in one seat."""
        return worked % self.checkpoint_every if self.checkpoint_every else 0
