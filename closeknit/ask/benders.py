"""Logic-based Benders decomposition: a small model proposes, and the solver decides.

The model counts GPUs and leaves out most rules, so no valid answer costs less than its optimum. The solver
then tries the proposal under every rule. One that fails is cut from the model, which proposes again.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ortools.sat.python.cp_model import IntVar

from closeknit.ask.frozen_round import FrozenRound
from closeknit.planning.session.relaxation import Amount, Relaxation, Values

TRIES = 40
"""Proposals, after which the gap is stated."""

Found = TypeVar("Found")


@dataclass(frozen=True)
class SubproblemResult(Generic[Found]):
    """What came of a proposal."""

    found: tuple[int, Found] | None
    """A valid answer and its cost. After a failure, it may be a lesser one."""
    cut: Amount | None = None
    """After a failure: what is 0 in the proposal, and must be at least 1 from now on."""
    proven: bool = True
    """That the cut loses no valid answer."""
    suspects: Sequence[IntVar] = ()
    """Flags that the next proposals had better leave at 0."""


class BendersSearch(ABC, Generic[Found]):
    """For the least cost."""

    def __init__(self, frozen: FrozenRound) -> None:
        self.frozen = frozen
        self.model = Relaxation(frozen.session.effort, frozen.today.options.seed)
        self.bound: float = 0
        """No answer costs less. It is infinite if there is none."""
        self.best: tuple[int, Found] | None = None
        self.interrupted = False

    @property
    def proven(self) -> bool:
        return self.bound >= (self.best[0] if self.best else math.inf)

    @abstractmethod
    def attempt(self, value: Values) -> SubproblemResult[Found]:
        """Try a proposal under every rule."""

    def offer(self, found: tuple[int, Found] | None) -> None:
        if found and (self.best is None or found[0] < self.best[0]):
            self.best = found

    def minimise(self, cost: Amount, tie: Amount, most: int) -> None:
        """`tie` decides among equal costs, and is no more than `most`. Ctrl-C ends the search."""
        self.model.cp.minimize(self.model.sum([(most + 1) * cost, tie]))
        try:
            self._search(cost, most + 1)
        except KeyboardInterrupt:
            self.interrupted = True

    def _search(self, cost: Amount, weight: int) -> None:
        model, sound, suspects = self.model, True, list[IntVar]()
        for done in range(TRIES):
            if self.proven:
                return
            self.frozen.progress(done, TRIES, "proposals")
            if self.best:
                model.cp.add(model.sum([cost]) <= self.best[0] - 1)
            value, bound, is_optimal = model.solve(unset=suspects)
            if sound and not suspects:
                ceiling = self.best[0] if self.best else math.inf  # the model holds only the answers below it
                self.bound = max(self.bound, min(ceiling, bound // weight if value else bound))
            if value is None:
                if not suspects:
                    return
                suspects.clear()
                continue
            result = self.attempt(value)
            self.offer(result.found)
            if result.cut is not None:
                model.cp.add(model.sum([result.cut]) >= 1)
                sound &= result.proven
                suspects += result.suspects
            elif not is_optimal:  # the model has had its effort
                return
