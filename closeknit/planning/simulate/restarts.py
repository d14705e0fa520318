"""What it costs to stop a job and run it again."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Restarts:
    """In seconds. A job's first start-up and its periodic checkpoints are part of its duration."""

    checkpoint: float = 60
    """To save a job that is about to move. Whoever takes its place waits that long too."""
    startup: float = 120
    """From getting new GPUs to working again."""
    checkpoint_every: float = 1800
    """A job that fails or is preempted loses its work since the last of these. 0 loses nothing."""

    def lost(self, worked: float) -> float:
        """The seconds of work that are lost after this long in one seat."""
        return worked % self.checkpoint_every if self.checkpoint_every else 0


FREE = Restarts(0, 0, 0)
