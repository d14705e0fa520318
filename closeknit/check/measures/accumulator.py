"""The sums that the measures add to."""

from collections import defaultdict

from closeknit.models.steps import Measure, Stage, Step


class CostAccumulator:
    """Beside the costs it keeps the totals that a score reports unweighted. GPUs are in thousandths."""

    def __init__(self) -> None:
        self.gangs = self.gpus = self.preempted_gpus = self.moved_gpus = 0
        self.hops = self.excess_hops = self.locality = 0
        self.hops_by_gang: dict[str, int] = {}
        self._costs: dict[tuple[Stage, Measure, float], int] = defaultdict(int)

    def add(self, stage: Stage, measure: Measure, cost: int, detail: float = 0) -> None:
        self._costs[stage, measure, detail] += cost

    def costs(self) -> dict[Step, int]:
        """In order, without zeros."""
        return {Step(*step): cost for step, cost in sorted(self._costs.items()) if cost}
