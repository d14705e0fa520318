"""What preemptions and moves both ask of an eviction."""

from collections.abc import Iterator

from closeknit.check.context import Evicted, Placed, PlanContext
from closeknit.state.cluster.tree import Site


class EvictionTerms:
    def __init__(self, context: PlanContext) -> None:
        self._context = context
        self._earliest: dict[Site, Placed] = {}
        for placed in sorted(context.gangs, key=lambda placed: placed.stage, reverse=True):
            self._earliest.update(dict.fromkeys(placed.new.sites, placed))

    def helped(self, evicted: Evicted) -> Placed | None:
        """The gang that it is for, if the plan starts or mends that."""
        placed = self._context.placed.get(evicted.entry.for_)
        return placed if placed and placed.kind in ("started", "mended") else None

    def faults(self, evicted: Evicted) -> Iterator[str]:
        if not evicted.standing.past_min_runtime:
            least = self._context.round.options.min_runtime_of(evicted.gang)
            yield f"it has run for {evicted.gang.ran_for:.10g} s, and minRuntime is {least:.10g} s"
        if not self.helped(evicted):
            yield f"it is evicted for {evicted.entry.for_}, which the plan neither starts nor mends"
            return
        if self._context.standing.gangs[evicted.entry.for_].backs_off:
            yield f"it is evicted for {evicted.entry.for_}, which has just been evicted itself"
        for site in dict.fromkeys(evicted.gone.sites):
            first = self._earliest.get(site)
            if first and first.stage < evicted.stage:
                stage = f"of an earlier stage than {evicted.entry.for_}"
                yield f"it leaves {site.node.name} to {first.gang.name}, which is {stage}"
