"""The flow stage of a search: dive for plans, and prove bounds on them."""

import random
from concurrent.futures import Executor, Future

from closeknit.models.steps import Measure, Stage
from closeknit.solver.flow.bounds import Prover
from closeknit.solver.flow.costs import MEASURES
from closeknit.solver.flow.dive import Dive
from closeknit.solver.flow.levels import build
from closeknit.solver.flow.model import FlowModel, modelled
from closeknit.solver.goal import Bound, Costs
from closeknit.solver.greedy.filler import Filler
from closeknit.solver.incumbent import Incumbent
from closeknit.solver.ledger import Ledger
from closeknit.solver.relaxed import without_evictable
from closeknit.solver.shapes import Draft
from closeknit.solver.state.losses import stage_of
from closeknit.solver.tree import Floats

Stages = tuple[Stage, ...]
_MOST_DIVES = 12
"""With more stages than this, neighbouring ones share a dive."""
_ROOT = 5e-5
"""Seconds for each column, below which branching would only overrun in its first node."""
_FILLING = 1e-3
"""Seconds for greedy to place a gang that a dive had no time for."""


class Packer:
    """Works with the domains of one level as its upper bins."""

    def __init__(self, best: Incumbent, depth: int | None, seed: int) -> None:
        self._best, self._depth, self._rng = best, depth, random.Random(seed)
        self._models: dict[Stages, FlowModel | None] = {}
        self._provers: dict[Stage, Prover | None] = {}
        self._bounded: dict[Stage, Costs] = {}
        self._branching: Future[tuple[list[Bound], Floats | None]] | None = None
        self._followed: FlowModel | None = None
        self.record: Costs = (1 << 62,)
        """The best that its own dives have reached."""
        self._own: Draft = {}
        self.useful = False
        """Whether any of its dives has had a model."""

    def _gangs(self, stages: Stages) -> list[int]:
        return [gang for gang in self._best.goal.gangs if self._best.index.gangs[gang].stage in stages]

    def model(self, stages: Stages) -> FlowModel | None:
        """On the cluster as it is. It serves any ledger that has evicted nothing."""
        if stages not in self._models:
            self._models[stages] = build(self._best.empty, self._gangs(stages), self._depth)
        return self._models[stages]

    def dive(
        self, kept: Draft | None = None, jointly: bool = False, whole: tuple[FlowModel, Floats] | None = None
    ) -> None:
        """Place afresh all gangs but those kept: stage by stage, or all stages in one model."""
        best, index, stages = self._best, self._best.index, self._best.goal.stages
        ledger = Ledger(index, kept)
        filler = Filler(ledger)
        width = len(stages) if jointly else -(-len(stages) // _MOST_DIVES)
        for first in range(0, len(stages), max(1, width)):
            together = tuple(stages[first : first + width])
            gangs = self._gangs(together)
            # Those that come first by right, and those with rules that the model does not know, go before it.
            early = {g for g in gangs if index.gangs[g].urgent or not index.asks(g).plain}
            filler.fill(early, extras=False)
            rest = [gang for gang in gangs if gang not in early and gang not in ledger.draft]
            rest = [gang for gang in rest if modelled(index.gangs[gang])]
            if rest and best.budget.left:
                model = build(ledger, rest, self._depth) if ledger.evicted else self.model(together)
                if model:
                    self.useful = True
                    dive = Dive(model, ledger, best.goal, rest, best.budget, self._rng.getrandbits(63))
                    with best.budget.keeping(_FILLING * len(rest)):
                        dive.run(whole[1] if whole and whole[0] is model else None)
            filler.fill(gangs)
        best.budget.spend(1 + ledger.steps / 120)
        if (costs := best.offer(ledger)) < self.record:
            self.record, self._own = costs, ledger.draft

    def redive(self) -> None:
        """Keep the earlier stages, or some of the gangs that span domains, and place the others afresh."""
        best, tree, rng, stages = self._best, self._best.index.tree, self._rng, self._best.goal.stages
        if len(stages) > 1 or any(one.stopped for one in (*best.draft.values(), *self._own.values())):
            first = rng.choice(stages)
            earlier = {
                gang: one for gang, one in best.draft.items() if stage_of(best.index, gang, one) < first
            }
            self.dive(earlier, jointly=rng.random() < 0.3)
            return
        depth = self._depth or tree.node
        share, kept = rng.choice([0, 0.3, 0.6, 0.8]), {}
        keeping = [rng.random() < share for _ in tree.starts[depth - 1]]
        # A dive that missed one gang is a better start than a plan that is worse in all else.
        for gang, change in (self._own if self.trails() else best.draft).items():
            nodes = {node for _, node, devices in change.pods if devices}
            if tree.spanned(nodes, depth) > 1 and all(keeping[tree.path[depth - 1][node]] for node in nodes):
                kept[gang] = change
        self.dive(kept)

    def trails(self) -> bool:
        """Whether other stages do better. The round then turns on something that the model does not know."""
        steps = self._best.goal.steps
        end = max((at + 1 for at, step in enumerate(steps) if step.measure <= Measure.EXCESS_HOPS), default=0)
        return not self.useful or self.record[:end] > self._best.costs[:end]

    def _prover(self) -> tuple[Stage, Prover] | None:
        """For the stage of the first open step, if the model carries that step."""
        best = self._best
        if best.proven or best.goal.steps[best.gap()].measure not in MEASURES:
            return None
        stage = best.goal.steps[best.gap()].stage
        if stage not in self._provers:
            gangs, room = self._gangs((stage,)), without_evictable(best.empty, stage)
            model = build(room, gangs, self._depth) if room.evicted else self.model((stage,))
            inside = {gang for gang in gangs if modelled(best.index.gangs[gang])}
            outside = best.goal.least(best.index, (gang for gang in best.hopeful if gang not in inside))
            self._provers[stage] = Prover(model, best.goal, stage, outside) if model else None
        prover = self._provers[stage]
        return (stage, prover) if prover else None

    def bound(self) -> None:
        best = self._best
        while (found := self._prover()) and self._bounded.get(found[0]) != best.costs[
            : max(found[1].columns)
        ]:
            stage, prover = found
            self._bounded[stage] = best.costs[: max(prover.columns)]
            best.budget.spend(len(prover.model.costs) / 100)
            best.prove(prover.relaxed(best.costs, best.floors()))

    def branch(self, seconds: float, pool: Executor) -> None:
        """Solve the first open step as an integer program, for its bound and for a flow to follow.

        HiGHS overruns its time limit, so it runs beside the other stages, and `collect` takes its answer.
        """
        best = self._best
        found = None if self._branching else self._prover()
        if found and seconds >= _ROOT * len(found[1].model.costs):
            limits = (3600, int(seconds * 100)) if best.budget.counted else (seconds, 2**31 - 1)
            best.budget.spend(seconds * 1000)
            self._followed = found[1].model
            self._branching = pool.submit(found[1].whole, best.costs, best.gap(), *limits)

    def collect(self) -> None:
        best = self._best
        if self._branching and self._followed and (self._branching.done() or best.budget.counted):
            (bounds, values), self._branching = self._branching.result(), None
            best.prove(bounds)
            if values is not None and not best.proven and best.budget.left:
                self.dive(whole=(self._followed, values))

    def branch_with(self, solver: str, seconds: float) -> None:
        from closeknit.solver.external import solve_with

        if model := self.model(tuple(self._best.goal.stages)):
            values = solve_with(solver, model.program, model.costs @ model.weights, seconds)
            self.dive(jointly=True, whole=None if values is None else (model, values))
