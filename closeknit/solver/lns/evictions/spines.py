"""Improve a plan by solving all stages of a few spines again, with every other spine as it is."""

import random
from collections.abc import Callable

from closeknit.models.steps import EVICTED
from closeknit.numerics.arrays import Flags
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.cpsat.linear import Limit
from closeknit.solver.lns.evictions.solving import ModelSolver
from closeknit.solver.milp.eviction.bins import Bins
from closeknit.solver.milp.eviction.formulation import formulate
from closeknit.solver.milp.eviction.model import Scope
from closeknit.solver.milp.eviction.reading import carry_out
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import Costs
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import left_nodes

_WORK = 0.3
"""Counted seconds for one neighbourhood."""
_MOST_NODES = 520
"""Of one spine. Of a larger one, some leaves are taken."""
_OTHER_LEAVES = 3
_WAITING = 2
"""Gangs that a neighbourhood may start beside its own."""

_Solve = Callable[[ModelSolver], list[int] | None]


class SpineSearch:
    """A spine is a domain of the level above the leaves."""

    def __init__(self, best: Incumbent, bins: Bins, seed: int) -> None:
        self._best, self._bins, self._rng = best, bins, random.Random(seed)
        self._problem, self._tree = best.problem, best.problem.tree
        self._solution = Solution(best.problem)
        self._depth = max(0, self._tree.leaf - 1)
        self._due: list[int] = []
        self._failures = 0
        self._staged = sum(step.stage < EVICTED for step in best.goal.steps)
        self._left_at: Costs = ()

    @property
    def is_stalled(self) -> bool:
        """`dominate` has been over every spine twice, for nothing, and no other search has gained since."""
        spines = len(
            {self._spine(change.pods[0][1]) for change in self._best.decisions.values() if change.pods}
        )
        return self._failures >= 2 * max(1, spines) and self._left_at == self._best.costs[: self._staged]

    def dominate(self) -> None:
        """One neighbourhood, for a plan that costs no stage more at any step."""
        self._visit(lambda solver: solver.dominate(self._best.costs), _WORK * (1 + self._failures / 8))
        gained = self._left_at != self._best.costs[: self._staged]
        self._failures, self._left_at = 0 if gained else self._failures + 1, self._best.costs[: self._staged]

    def descend(self) -> None:
        """One neighbourhood, in the order of the objectives: a gain at one step may cost any later one."""
        best = self._best

        def solve(solver: ModelSolver) -> list[int] | None:
            steps = solver.descend(best.costs[: best.gap()], best.goal.provable)
            found = [step.values for step in steps if step.is_new]
            return found[-1] if found and best.budget.left else None

        self._visit(solve, _WORK / 2)

    def _visit(self, solve: _Solve, work: float) -> None:
        best, solution = self._best, self._solution
        if solution.decisions != best.decisions:
            solution.remove(solution.decisions)
            solution.apply(best.decisions)
        checkpoint, steps, solution.wasted = solution.checkpoint(), solution.steps, 0
        scope, lifted = self._neighbourhood()
        if scope.gangs:
            solution.remove(lifted)
            model = formulate(solution, best.goal, self._bins, scope)
            values = solve(
                ModelSolver(model, lifted, best.budget, Limit(work=work), self._rng.getrandbits(31))
            )
            if values and carry_out(model, values):
                GreedyInsertion(solution, evicts=False).fill(self._waiting())
                best.offer(solution)
        if solution.decisions != best.decisions:
            solution.rollback(checkpoint)
        best.budget.spend(2 + (solution.steps - steps) / 120 + len(best.decisions) / 100)

    def _waiting(self) -> list[int]:
        decided, gangs = self._solution.decisions, self._problem.gangs
        return [
            gang for gang in self._best.candidates if gangs[gang].state == "waiting" and gang not in decided
        ]

    def _neighbourhood(self) -> tuple[Scope, Decisions]:
        """Gangs are taken back with all that rests on them, and bring their nodes."""
        solution, gangs, nodes = self._solution, self._problem.gangs, self._nodes()
        decisions, lifted = solution.decisions, Decisions()

        def is_modelled(gang: int) -> bool:
            change = decisions[gang]
            return change.cause != gang if change.stopped else self._bins.can_seat(gangs[gang])

        inside = [g for g, one in decisions.items() if not one.stopped and all(map(nodes.item, one.nodes))]
        for gang in inside:
            if gang not in lifted:
                more = sorted(solution.entangled([gang]) & decisions.keys())
                lifted |= {one: decisions[one] for one in more} if all(map(is_modelled, more)) else {}
        for gang, change in lifted.items():
            nodes[[*change.nodes, *left_nodes(gangs[gang], change)]] = True
        waiting = [gang for gang in self._waiting() if self._bins.can_seat(gangs[gang])]
        first = min(
            self._rng.sample(waiting, min(len(waiting), 8)), key=lambda g: gangs[g].turn, default=None
        )
        added = [] if first is None else [first, *self._rng.sample(waiting, min(len(waiting), _WAITING - 1))]
        return Scope(
            sorted({*added, *(gang for gang, one in lifted.items() if not one.stopped)}), nodes
        ), lifted

    def _nodes(self) -> Flags:
        """A spine and some other leaves. The longer nothing is gained, the more often a second spine."""
        tree, rng = self._tree, self._rng
        if not self._due:
            self._due = self._spines()
        leaves = self._leaves(self._due.pop())
        if rng.random() < min(0.7, self._failures / 4):
            leaves += self._leaves(rng.randrange(tree.count[self._depth]))
        else:
            leaves += rng.sample(range(tree.count[tree.leaf]), min(_OTHER_LEAVES, tree.count[tree.leaf]))
        return tree.inside(tree.leaf, leaves)

    def _spines(self) -> list[int]:
        """Those with a new pod, in the order of what they cost. Gangs that wait may fit any."""
        goal, solution = self._best.goal, self._solution
        costly: dict[int, int] = {self._rng.randrange(self._tree.count[self._depth]): 0}
        for gang, change in solution.decisions.items():
            if change.pods and not change.stopped:
                costs = goal.costs_of(self._problem, gang, change)
                spine = self._spine(change.pods[0][1])
                costly[spine] = costly.get(spine, 0) + sum(
                    cost for at, cost in costs if cost > 0 and at < self._staged
                )
        return sorted(costly, key=lambda spine: costly[spine] + self._rng.random())

    def _spine(self, node: int) -> int:
        return self._tree.path[self._depth][node]

    def _leaves(self, spine: int) -> list[int]:
        """Of a large spine, first those of a gang that lies in it."""
        tree, rng = self._tree, self._rng
        leaves = list(tree.under(self._depth, spine, tree.leaf))
        most = max(1, len(leaves) * _MOST_NODES // len(tree.nodes(self._depth, spine)))
        if len(leaves) <= most:
            return leaves
        there = [
            one
            for one in self._solution.decisions.values()
            if one.pods and self._spine(one.pods[0][1]) == spine
        ]
        own = sorted({tree.path[tree.leaf][node] for node in rng.choice(there).nodes}) if there else []
        return own + rng.sample(leaves, max(0, most - len(own)))
