"""What preemptions and moves both ask of an eviction.

An eviction is `for` a waiting or broken gang that the plan starts or mends, and not one that it places
afresh or that backs off. The evicted gang is past `minRuntime`. No gang of an earlier stage than the one
that it is for gets a new pod on a node that it leaves. Here a moved gang has the stage of the gang that it
is for. A gang **leaves** each node of an evicted pod, even if it moves back onto it.

**An overdue gang** may be evicted `for` itself, free of all the above. As a `move` it is placed afresh, with
at least its minimum; as a `preempt` its pods are released. The solver releases every overdue gang that it
can neither mend nor place afresh.

All evictions come before all starts. The plan lists preemptions first, and a move before those that need its
room.

A plan gives each gang that it stops whole, and that could evict another, a reservation with
`evictsAfter: minRuntime`. That gang **backs off** while its `waited` is 0 or below that.
"""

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
            ran = evicted.gang.ran_for
            age = "it has no ranFor" if ran is None else f"it has run for {ran:.10g} s"
            yield f"{age}, and minRuntime is {least:.10g} s"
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
