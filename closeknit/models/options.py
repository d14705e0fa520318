"""The options of a round."""

from typing import Literal

from pydantic import Field

from closeknit import defaults
from closeknit.models.document import Count, Document, unstated
from closeknit.models.gang import Gang
from closeknit.models.slowdown import StatedSlowdown
from closeknit.models.units import Duration

InvalidGangs = Literal["refuse", "wait"]
_THREE_DAYS = 3 * 86_400
"""99 % of the jobs of Microsoft's Philly trace end sooner."""


class _Unstated(float):
    """A default that can be told from the same number, once somebody has stated it."""


class Options(Document):
    """How the round is solved, and the rules that hold for all its gangs."""

    time_limit: Duration = defaults.TIME_LIMIT
    """For the solve, which may end sooner. 0 is greedy alone. Greedy always finishes, also past the limit."""
    effort: Count | None = None
    """Counted work in place of time, so that one input gives one plan. A unit is about a millisecond."""
    seed: Count = 0
    """Of the search."""
    patience: Duration | None = Field(default=None, exclude_if=unstated)
    """A fixed wait for a tight place, for gangs that state none. Without one, the wait is priced by the
    slowdown.
    """
    slowdown: StatedSlowdown | None = Field(default=None, exclude_if=unstated)
    """How much longer a gang runs for each level at which it has excess hops: `10%`, `0.1`, or by level, as
    in `{leaf: 1%, spine: 10%}`, where a level that is left out costs nothing. By default 3 % at the narrowest
    level, and else 6 %.
    """
    move_budget: Count = 64
    """The most GPUs that one round moves."""
    min_runtime: Duration = Field(
        default_factory=lambda: _Unstated(defaults.MIN_RUNTIME),
        exclude_if=lambda seconds: isinstance(seconds, _Unstated),
    )
    """How long a gang runs before it may be evicted. The default, 10 minutes, does not apply in a round that
    gives no running gang's `ranFor`. One that is stated always does.
    """
    starvation_after: Duration = 1800
    """The wait after which a gang is starving."""
    repair_timeout: Duration = defaults.REPAIR_TIMEOUT
    """How long a gang may be broken before it is placed afresh or released."""
    restart_hold: Duration = Field(
        default=defaults.RESTART_HOLD, exclude_if=lambda seconds: seconds == defaults.RESTART_HOLD
    )
    """How long a gang that restarts keeps its nodes."""
    assumed_duration: Duration = Field(default=_THREE_DAYS, exclude_if=lambda days: days == _THREE_DAYS)
    """How long a gang with no `duration` is taken to run, when maintenance is ahead."""
    backfill_window: Duration | None = Field(default=None, exclude_if=unstated)
    """How far ahead the model of Slurm reserves nodes: its `bf_window`. By default, without end."""
    invalid_gangs: InvalidGangs = Field(default="refuse", exclude_if=lambda choice: choice == "refuse")
    """With `wait`, a waiting gang that has faults waits with the reason `invalid`, and the rest are solved.
    The round is still refused for a faulty gang that may have pods, or has no name of its own.
    """

    @property
    def states_min_runtime(self) -> bool:
        return not isinstance(self.min_runtime, _Unstated)

    def min_runtime_of(self, gang: Gang) -> float:
        return float(max(self.min_runtime, gang.min_runtime))

    def patience_of(self, gang: Gang) -> float:
        return (self.patience or 0) if gang.topology.patience is None else gang.topology.patience

    def has_patience_stated(self, gang: Gang) -> bool:
        return self.patience is not None or gang.topology.patience is not None

    def patient_until(self, gang: Gang) -> float:
        """The wait at which its patience ends, or it starves."""
        return min(self.patience_of(gang), self.starvation_after)
