"""A policy: a function over the allocation model, and how rounds are to treat its answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from closeknit.defaults import SOLVE_EVERY
from closeknit.models.errors import InputError
from closeknit.policies.answers import check_feasible, well_formed
from closeknit.policies.jobs import ActiveJob
from closeknit.policies.model import Model, Shares, View


@dataclass(frozen=True)
class Policy:
    """A function from a `Model` to shares, and the rates that it sees.

    It is asked in every round, and each job runs for its share of the time and no more.
    """

    allocate: Callable[[Model], Shares]
    view: View = View.PERF
    fills: bool = False
    """GPUs that the shares leave idle go to any jobs that fit."""
    single_gpu: bool = False
    """It is defined only for jobs of one GPU."""
    reads_steps: bool = False
    """It needs to know how long the jobs are."""
    heeds: frozenset[str] | None = None
    """Which of a job's `weight`, `deadline` and `entity` it takes into account, if that is known."""
    steady: bool = False
    """Its shares hold until a job comes or goes, so it need not be asked in between."""
    built_in: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not callable(self.allocate):
            raise InputError(f"must be a function, not {type(self.allocate).__name__}", ("allocate",))
        if not isinstance(self.view, View):
            raise InputError(f"must be a View, such as View.PERF, not {self.view!r}", ("view",))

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

    @property
    def solve_every(self) -> float:
        """The least time between two solves, unless one is stated."""
        return SOLVE_EVERY if self.built_in else 0

    def decide(self, model: Model) -> Shares:
        """The shares above zero. They are checked, because the function may be anybody's."""
        if not model.jobs:
            return {}
        shares = self.allocate(model) if self.built_in else self._answer(model)
        shares = {key: float(share) for key, share in shares.items() if share != 0}
        check_feasible(model, shares)
        return shares

    def _answer(self, model: Model) -> Shares:
        """It gets a copy, so that counting down a capacity or a job's steps changes nothing of ours."""
        own = model.copy()
        try:
            answer = self.allocate(own)
        except Exception as error:
            raise InputError(f"it raised {type(error).__name__}: {error}", ("policy",)) from error
        model.objective = own.objective
        if own.memory is not model.memory:
            model.memory.clear()
            model.memory.update(own.memory)
        model.notes = own.notes
        return well_formed(model, answer)


class BuiltInPolicy(Policy):
    """One of Gavel's. It is asked as seldom as there, and has Gavel's order of turns where that is sound."""

    built_in = True
