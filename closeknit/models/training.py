"""A job of a trace whose work is counted in training steps, as in Gavel."""

from dataclasses import dataclass

from closeknit.models.gang import Gang
from closeknit.models.throughputs import Kind


@dataclass(frozen=True, slots=True)
class TrainingJob:
    name: str
    kind: Kind
    steps: float
    arrival: float = 0
    weight: float = 1
    slo: float | None = None
    """Its deadline, as a multiple of its run time alone on the reference GPU type."""
    line: int | None = None
    """Where it stands in its file."""
    asks: Gang | None = None
    """The pods of a job from a trace of run times. Its steps are seconds, on any type that it accepts."""
