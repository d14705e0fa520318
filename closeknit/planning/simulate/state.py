"""All that changes during a replay, as plain data. A job is known by its position in the trace."""

from dataclasses import dataclass, field

from closeknit.models import Pod


@dataclass(frozen=True, slots=True)
class Seat:
    """Where a job runs, and how well."""

    gpus: float
    """Those that count as busy."""
    rate: float = 1.0
    """Work done in a second."""
    pods: tuple[Pod, ...] = ()
    hops: int = 0
    excess_hops: int = 0


@dataclass(slots=True)
class Run:
    """A job in one seat."""

    seat: Seat
    seated: float
    """When it last started or moved."""
    booked: float
    """Its record is complete up to this time."""
    works_from: float
    """When its start-up ends."""
    due: float | None = None
    """When it will finish. Never, at a rate of 0."""


@dataclass(slots=True)
class Record:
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


@dataclass(slots=True)
class State:
    now: float = 0
    records: list[Record] = field(default_factory=list)
    """One for each job that has arrived."""
    waiting: dict[int, float] = field(default_factory=dict)
    """Since when."""
    running: dict[int, Run] = field(default_factory=dict)
    down: dict[str, int] = field(default_factory=dict)
    """The outages under way on each node."""
    outage_steps: int = 0
    """The starts and ends of outages that have passed."""
    wake: float | None = None
    """When the scheduler wants its next turn, if nothing happens before."""
