"""What the questions about time start from, and the sentences that say so."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from closeknit.adapters.traces.read import read_trace
from closeknit.models import Gang, Round
from closeknit.models.plan import Gpus
from closeknit.models.trace import Job
from closeknit.models.units import from_thousandths, thousandths
from closeknit.models.words import counted, duration, roughly, some
from closeknit.planning.forecast.outlook import Outlook
from closeknit.planning.replay.simulation import SOLVER
from closeknit.planning.timeline.slowdown import slower
from closeknit.planning.timeline.state import RestartCosts

HOUR = 3600
Trace = str | Path | Sequence[Job]
"""A file that `simulate` could replay, or its jobs."""

_PLACERS = {
    SOLVER: "closeknit places the jobs.",
    "slurm": "The model of Slurm places the jobs: by today's priorities, with backfill and topology/tree.",
}


def jobs_of(trace: Trace | None, round: Round) -> Sequence[Job]:
    return read_trace(trace, round) if isinstance(trace, str | Path) else trace or ()


def whole(gpus: float) -> Gpus:
    return from_thousandths(thousandths(gpus))


class Steps:
    """It tells `progress` again at every turn of a replay, so that a caller can end a long one."""

    def __init__(self, progress: Callable[[int, int, str], None] | None) -> None:
        self._progress, self._last = progress, (0, 1, "")

    def __call__(self, done: int, total: int, what: str) -> None:
        self._last = done, total, what
        self.again()

    def again(self) -> None:
        if self._progress:
            self._progress(*self._last)


def of_placer(outlook: Outlook, over_trace: bool = False) -> Iterator[str]:
    yield _PLACERS.get(outlook.placer, f"The {outlook.placer} model places the jobs.")
    ruled = [gang.name for gang in outlook.round.gangs if _has_pod_rules(gang) and not gang.placement]
    if ruled and (over_trace or outlook.placer != SOLVER):
        yield f"The affinities and spreads of {some(ruled)} are ignored."


def _has_pod_rules(gang: Gang) -> bool:
    return bool(gang.affinity or gang.anti_affinity or gang.spread or gang.topology.exclusive)


def of_limits(round: Round, trace: Sequence[Job] = ()) -> str:
    if trace:
        return (
            "The snapshot's jobs run as long as the trace's like them, or if those are few, to their limits."
        )
    unlimited = [
        gang.name for gang in round.gangs if gang.duration is None and any(r.gpus for r in gang.roles)
    ]
    others = f" With no limit stated, {some(unlimited)} run as long as is usual at that age." * bool(
        unlimited
    )
    return f"The jobs of the snapshot run to their limits.{others}"


def of_arrivals(trace: Sequence[Job]) -> str:
    if not trace:
        return "No other job arrives. A trace would add those that are still to come."
    span = roughly(trace[-1].arrival - trace[0].arrival)
    return f"The trace's {counted(len(trace), 'job')} arrive again over {span}, from now on."


def of_nodes(round: Round) -> str:
    closed = sum(node.is_closed for node in round.nodes)
    out = f", and the {counted(closed, 'node')} out of service will not return" * bool(closed)
    return f"No node fails{out}."


def of_stops(restarts: RestartCosts) -> str:
    saves, starts = duration(restarts.checkpoint_every), duration(restarts.startup)
    return f"A job stops whole, resumes from a checkpoint made every {saves}, and takes {starts} to start."


def of_slowdown(round: Round) -> str:
    own = ", unless it states its own slowdown" * any(gang.slowdown is not None for gang in round.gangs)
    return f"A spread gang takes {slower(round)}{own}."
