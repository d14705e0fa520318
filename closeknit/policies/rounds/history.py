"""All that time-sharing remembers, as plain data that can be stored as JSON."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal

from closeknit.policies.jobs import ActiveJob, Row

SLIVER = 1e-6
"""A share of no more than this is what an LP leaves of none."""


@dataclass(slots=True, eq=False)
class Account:
    """What one row is due on one GPU type."""

    row: Row
    gpu_type: str
    share: float = 0
    received: float = 0
    """Seconds since the last solve, counted from half a round."""
    deficit: float = 0
    """Seconds that earlier allocations promised and did not give."""


@dataclass
class UsageHistory:
    version: Literal[1] = 1
    jobs: dict[str, ActiveJob] = field(default_factory=dict)
    """Oldest first."""
    accounts: list[Account] = field(default_factory=list)
    """A pair has one only once it has had a share or a turn."""
    newcomers: list[str] = field(default_factory=list)
    """Jobs that came after the last solve."""
    last_solve: float = 0
    changed: bool = False
    """Since the last solve."""
    solves: int = 0
    rounds: int = 0
    memory: dict[str, Any] = field(default_factory=dict)
    """The policy's."""
    draws: list[tuple[int, ...]] = field(default_factory=list)
    """The states of the random generators."""

    def memory_fault(self) -> str | None:
        """Why the policy would not find its memory as it left it, if this were stored and read back."""
        with suppress(TypeError, ValueError, RecursionError):
            if json.loads(json.dumps(self.memory, allow_nan=False)) == self.memory:
                return None
        return "its memory cannot be stored. It may hold lists, numbers, text, and dictionaries keyed by text"

    def fault(self) -> str | None:
        """What is wrong with one that was read back, beyond the types of its fields."""
        if not all(0 < len(one.row) < 3 and self.jobs.keys() >= set(one.row) for one in self.accounts):
            return "it has an account of an unknown job"
        if any(one.share and one.received <= 0 for one in self.accounts):
            return "it has a share with no time received"
        try:
            for state in self.draws:
                Random().setstate((Random.VERSION, state, None))
        except (ValueError, OverflowError):
            return "it has no state of a random generator"
        return None
