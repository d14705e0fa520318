"""A policy: a function over the allocation model, and how rounds are to treat its answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from closeknit.models.errors import InputError
from closeknit.policies.jobs import ActiveJob
from closeknit.policies.model import Model, Shares, View

_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Policy:
    allocate: Callable[[Model], Shares]
    view: View = View.PERF
    fills: bool = True
    """Jobs that have no share may use GPUs that would stand idle."""
    single_gpu: bool = False
    """It is defined only for jobs of one GPU."""
    reads_steps: bool = False
    """It needs to know how long the jobs are."""
    heeds: frozenset[str] | None = None
    """Which of a job's `weight`, `deadline` and `entity` it takes into account, if that is known."""
    steady: bool = False
    """Its shares hold until a job comes or goes, so it need not be asked in between."""

    def obstacle(self, job: ActiveJob, name: str) -> str | None:
        if self.single_gpu and job.gpus > 1:
            return f"needs {job.gpus} GPUs, and {name} is defined only for jobs of one"
        return None

    def overlooks(self, jobs: Sequence[ActiveJob], name: str) -> list[str]:
        """What the jobs state in vain."""
        stated = {
            "weight": len({job.weight for job in jobs}) > 1,
            "deadline": any(job.deadline is not None for job in jobs),
            "entity": any(job.entity for job in jobs),
        }
        heeded = stated.keys() if self.heeds is None else self.heeds
        overlooked = (what for what in stated if stated[what] and what not in heeded)
        return [f"{name} takes no account of a job's {what}" for what in overlooked]

    @property
    def blind(self) -> bool:
        return self.view in (View.EQUAL, View.REFERENCE)

    def decide(self, model: Model) -> Shares:
        """The shares above zero. They are checked, because the function may be anybody's."""
        if not model.jobs:
            return {}
        shares = {key: float(share) for key, share in self.allocate(model).items() if share != 0}
        if fault := _fault(model, shares):
            raise InputError(f"its allocation {fault}", ("policy",))
        return shares


def _fault(model: Model, shares: Shares) -> str | None:
    jobs, types, usable = model.jobs, model.types, model.usable.tolist()
    time, load = [0.0] * len(jobs), [0.0] * len(types)
    for (row, column), share in shares.items():
        known = 0 <= row[0] <= row[-1] < len(jobs) and 0 <= column < len(types)
        if not (known and share > 0 and len(row) == len({row[0], row[-1]})):
            return f"has the entry {(row, column)}: {share}"
        pair_runs = len(row) == 1 or model.pool.together(jobs[row[0]], jobs[row[1]], types[column])
        if not (usable[row[0]][column] and pair_runs):
            return f"puts {' with '.join(jobs[job].name for job in row)} on {types[column]}, which cannot run"
        load[column] += share * jobs[row[0]].gpus
        for job in row:
            time[job] += share
    if max(time) > 1 + _TOLERANCE:
        return f"gives job {jobs[time.index(max(time))].name} more than all of the time"
    if (over := load > model.capacity * (1 + _TOLERANCE)).any():
        return f"uses more {types[over.argmax()]} GPUs than there are"
    return None
