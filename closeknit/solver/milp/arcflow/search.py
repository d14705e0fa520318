"""Search with the arc-flow model: dive for plans, and prove bounds on them."""

import random
from concurrent.futures import Executor, Future

from closeknit.models.steps import Measure, Stage
from closeknit.numerics.arrays import Floats
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.milp.arcflow.bounds import Branched, DualBound
from closeknit.solver.milp.arcflow.costs import MEASURES
from closeknit.solver.milp.arcflow.dive import Dive
from closeknit.solver.milp.arcflow.levels import build
from closeknit.solver.milp.arcflow.model import ArcFlowModel, modelled
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import UNBOUNDED, Costs
from closeknit.solver.solution.relaxed import without_evictable
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import stage_of

Stages = tuple[Stage, ...]
_Flow = tuple[ArcFlowModel, Floats]
_MOST_DIVES = 12
"""With more stages than this, neighbouring ones share a dive."""
_ROOT = 5e-5
"""Seconds for each column, below which branching would only overrun in its first node."""
_FILLING = 1e-3
"""Seconds for greedy to place a gang that a dive had no time for."""


class ArcFlowSearch:
    """Works with the domains of one level as its upper bins."""

    def __init__(self, best: Incumbent, depth: int | None, seed: int) -> None:
        self._best, self._depth, self._rng = best, depth, random.Random(seed)
        self._models: dict[Stages, ArcFlowModel | None] = {}
        self._duals: dict[Stage, DualBound | None] = {}
        self._bounded: dict[DualBound, Costs] = {}
        self._branching: Future[Branched] | None = None
        self._followed: ArcFlowModel | None = None
        self.record: Costs = (UNBOUNDED,)
        """The best that its own dives have reached."""
        self._own: Decisions = {}
        self.useful = False
        """Whether any of its dives has had a model."""

    def _gangs(self, stages: Stages) -> list[int]:
        return [gang for gang in self._best.goal.gangs if self._best.problem.gangs[gang].stage in stages]

    def model(self, stages: Stages) -> ArcFlowModel | None:
        """On the cluster as it is. It serves any solution that has evicted nothing."""
        if stages not in self._models:
            self._models[stages] = build(self._best.empty, self._gangs(stages), self._depth)
        return self._models[stages]

    def dive(self, kept: Decisions | None = None, jointly: bool = False, whole: _Flow | None = None) -> None:
        """Place afresh all gangs but those kept: stage by stage, or all stages in one model."""
        best, problem, stages = self._best, self._best.problem, self._best.goal.stages
        solution = Solution(problem, kept)
        insertion = GreedyInsertion(solution)
        width = len(stages) if jointly else -(-len(stages) // _MOST_DIVES)
        for first in range(0, len(stages), max(1, width)):
            together = tuple(stages[first : first + width])
            gangs = self._gangs(together)
            # Those that come first by right, and those with rules that the model does not know, go before it.
            early = {g for g in gangs if problem.gangs[g].urgent or not problem.spec_of(g).plain}
            insertion.fill(early, extras=False)
            rest = [gang for gang in gangs if gang not in early and gang not in solution.decisions]
            rest = [gang for gang in rest if modelled(problem.gangs[gang])]
            if rest and best.budget.left:
                model = build(solution, rest, self._depth) if solution.evicted else self.model(together)
                if model:
                    self.useful = True
                    dive = Dive(model, solution, best, rest, self._rng.getrandbits(63))
                    with best.budget.keeping(_FILLING * len(rest)):
                        dive.run(whole[1] if whole and whole[0] is model else None)
            insertion.fill(gangs)
        best.budget.spend(1 + solution.steps / 120)
        if (costs := best.offer(solution)) < self.record:
            self.record, self._own = costs, solution.decisions

    def redive(self) -> None:
        """Keep the earlier stages, or some of the gangs that span domains, and place the others afresh."""
        best, tree, rng, stages = self._best, self._best.problem.tree, self._rng, self._best.goal.stages
        if len(stages) > 1 or any(one.stopped for one in (*best.decisions.values(), *self._own.values())):
            first, changes = rng.choice(stages), best.decisions.items()
            earlier = {gang: one for gang, one in changes if stage_of(best.problem, gang, one) < first}
            self.dive(earlier, jointly=rng.random() < 0.3)
            return
        depth = self._depth or tree.node
        share, kept = rng.choice([0, 0.3, 0.6, 0.8]), {}
        keeping = [rng.random() < share for _ in tree.starts[depth - 1]]
        # A dive that missed one gang is a better start than a plan that is worse in all else.
        for gang, change in (self._own if self.trails() else best.decisions).items():
            nodes = {node for _, node, devices in change.pods if devices}
            if tree.spanned(nodes, depth) > 1 and all(keeping[tree.path[depth - 1][node]] for node in nodes):
                kept[gang] = change
        self.dive(kept)

    def trails(self) -> bool:
        """Whether other operators do better. The round then turns on something that the model cannot see."""
        steps = self._best.goal.steps
        end = max((at + 1 for at, step in enumerate(steps) if step.measure <= Measure.EXCESS_HOPS), default=0)
        return not self.useful or self.record[:end] > self._best.costs[:end]

    def _dual(self) -> DualBound | None:
        """For the stage of the first open step, if the model carries that step."""
        best = self._best
        if best.proven or best.goal.steps[best.gap()].measure not in MEASURES:
            return None
        stage = best.goal.steps[best.gap()].stage
        if stage not in self._duals:
            gangs, room = self._gangs((stage,)), without_evictable(best.empty, stage)
            model = build(room, gangs, self._depth) if room.evicted else self.model((stage,))
            inside = {gang for gang in gangs if modelled(best.problem.gangs[gang])}
            outside = best.goal.least(best.problem, (gang for gang in best.candidates if gang not in inside))
            self._duals[stage] = DualBound(model, best.goal, stage, outside) if model else None
        return self._duals[stage]

    def bound(self) -> None:
        best = self._best
        while (dual := self._dual()) and self._bounded.get(dual) != best.costs[: max(dual.columns)]:
            self._bounded[dual] = best.costs[: max(dual.columns)]
            best.budget.spend(len(dual.model.costs) / 100)
            best.prove(dual.relaxed(best.costs, best.lower_bounds()))

    def branch(self, seconds: float, pool: Executor) -> None:
        """Solve the first open step as an integer program, for its bound and for a flow to follow.

        HiGHS overruns its time limit, so it runs beside the other operators, and `collect` takes its answer.
        """
        best = self._best
        dual = None if self._branching else self._dual()
        if dual and seconds >= _ROOT * len(dual.model.costs):
            limits = (3600, int(seconds * 100)) if best.budget.counted else (seconds, 2**31 - 1)
            best.budget.spend(seconds * 1000)
            self._followed = dual.model
            self._branching = pool.submit(dual.whole, best.costs, best.gap(), *limits)

    def collect(self) -> None:
        best = self._best
        if self._branching and self._followed and (self._branching.done() or best.budget.counted):
            (bounds, values), self._branching = self._branching.result(), None
            best.prove(bounds)
            if values is not None and not best.proven and best.budget.left:
                self.dive(whole=(self._followed, values))

    def branch_with(self, solver: str, seconds: float) -> None:
        from closeknit.solver.milp.external import solve_with

        if model := self.model(tuple(self._best.goal.stages)):
            values = solve_with(solver, model.program, model.costs @ model.weights, seconds)
            self.dive(jointly=True, whole=None if values is None else (model, values))
