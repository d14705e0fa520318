"""What a scheduler knows of the future: estimates, which may be wrong, and planned maintenance."""

import math
from collections.abc import Sequence

from closeknit.models import Gang, Maintenance, Options
from closeknit.planning.timeline.engine import Replay


def time_left(replay: Replay, job: int) -> float | None:
    """Unknown without an estimate, and once the job has outrun it."""
    estimate, state = replay.jobs[job].estimate, replay.state
    if estimate is None:
        return None
    run = state.running.get(job)
    left = estimate - state.records[job].ran - (state.now - run.booked if run else 0)
    return math.ceil(left) if left > 0 else None


def is_patient(replay: Replay, job: int, options: Options) -> bool:
    return round(replay.waited(job), 3) < patience_of(replay.jobs[job].asks, options)


def patience_of(asks: Gang, options: Options) -> float:
    own = asks.topology.patience
    return min(options.patience if own is None else own, options.starvation_after)


def windows_ahead(windows: Sequence[Maintenance], now: float) -> tuple[Maintenance, ...]:
    """Those under way are outages."""
    ahead = (window for window in windows if window.starts_in > now)
    return tuple(window.replace(starts_in=window.starts_in - now) for window in ahead)
