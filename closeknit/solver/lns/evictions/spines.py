"""Improve a plan by solving all stages of a few spines again, with every other spine as it is."""

import random
from collections import Counter
from collections.abc import Callable

from closeknit.models.steps import EVICTED, IN_GPUS
from closeknit.numerics.arrays import Flags
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.construct.patience import reserve_for_the_patient
from closeknit.solver.cpsat.linear import Limit
from closeknit.solver.lns.evictions.solving import ModelSolver
from closeknit.solver.milp.eviction.bins import Bins
from closeknit.solver.milp.eviction.formulation import formulate
from closeknit.solver.milp.eviction.model import Scope
from closeknit.solver.milp.eviction.reading import carry_out
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.rules.reservations import trespassers
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import Costs
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import left_nodes

_WORK = 0.15
"""Counted seconds for one neighbourhood."""
_NODES = 130
"""Of one spine. Both grow for as long as nothing is gained."""
_OTHER_LEAVES = 3
_FILLED = 24
_PER_HOP = 10_000
"""In thousandths of a GPU preempted, to tell which gangs cost most."""

_Solve = Callable[[ModelSolver], list[int] | None]


class SpineSearch:
    """A spine is a domain of the level above the leaves."""

    def __init__(self, best: Incumbent, bins: Bins, seed: int) -> None:
        self._best, self._bins, self._rng = best, bins, random.Random(seed)
        self._problem, self._tree = best.problem, best.problem.tree
        self._solution = Solution(best.problem)
        self._depth = max(0, self._tree.leaf - 1)
        self._due: list[list[int]] = []
        self._failures = self._ousted = 0
        self._staged = sum(step.stage < EVICTED for step in best.goal.steps)
        self._weights = [1 if step.measure in IN_GPUS else _PER_HOP for step in best.goal.steps]
        self._left_at: Costs = ()

    @property
    def is_stalled(self) -> bool:
        """`dominate` has been over every spine thrice, for nothing, and no other search has gained since."""
        spines = len(
            {self._spine(change.pods[0][1]) for change in self._best.decisions.values() if change.pods}
        )
        return self._failures >= 3 * max(1, spines) and self._left_at == self._best.costs[: self._staged]

    @property
    def _growth(self) -> float:
        return min(4, 1 + self._failures / 5)

    def dominate(self) -> None:
        """One neighbourhood, for a plan that costs no stage more at any step."""
        self._visit(lambda solver: solver.dominate(self._best.costs), _WORK * self._growth)
        gained = self._left_at != self._best.costs[: self._staged]
        self._failures, self._left_at = 0 if gained else self._failures + 1, self._best.costs[: self._staged]

    def descend(self) -> None:
        """One neighbourhood, in the order of the objectives: a gain at one step may cost any later one."""
        best = self._best

        def solve(solver: ModelSolver) -> list[int] | None:
            steps = solver.descend(best.costs[: best.gap()], best.goal.provable)
            found = [step.values for step in steps if step.is_new]
            return found[-1] if found and best.budget.left else None

        self._visit(solve, _WORK)

    def _visit(self, solve: _Solve, work: float) -> None:
        best, solution = self._best, self._solution
        if solution.decisions != best.decisions:
            solution.remove(solution.decisions)
            solution.apply(best.decisions)
            self._ousted = self._to_be_ousted()
        checkpoint, steps, solution.wasted = solution.checkpoint(), solution.steps, 0
        scope, lifted = self._neighbourhood()
        if scope.gangs:
            solution.remove(lifted)
            model = formulate(solution, best.goal, self._bins, scope)
            solver = ModelSolver(model, lifted, best.budget, Limit(work=work), self._rng.getrandbits(31))
            if (values := solve(solver)) and carry_out(model, values):
                self._offer()
        if solution.decisions != best.decisions:
            solution.rollback(checkpoint)
        best.budget.spend(2 + (solution.steps - steps) / 120 + len(best.decisions) / 100)

    def _offer(self) -> None:
        """Some gangs that wait may take the room that is left. The output tries all of them."""
        best, solution, waiting = self._best, self._solution, self._waiting()
        GreedyInsertion(solution, evicts=False).fill(self._rng.sample(waiting, min(len(waiting), _FILLED)))
        if best.goal.costs(solution) < best.costs and (ousted := self._to_be_ousted()) <= self._ousted:
            self._ousted = ousted
            best.offer(solution)

    def _to_be_ousted(self) -> int:
        """A plan that leaves a patient gang room will reserve it, and lose the later gangs there."""
        solution, given = self._solution, list(self._solution.reservations)
        added = reserve_for_the_patient(solution, self._best.goal.gangs)
        solution.reservations = given
        return len({gang for held in added for gang in trespassers(solution, held, solution.decisions)})

    def _waiting(self) -> list[int]:
        decided, gangs = self._solution.decisions, self._problem.gangs
        return [
            gang for gang in self._best.candidates if gangs[gang].state == "waiting" and gang not in decided
        ]

    def _neighbourhood(self) -> tuple[Scope, Decisions]:
        """Gangs are taken back with all that rests on them, and bring their nodes. One that waits joins."""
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
        drawn = self._rng.sample(waiting, min(len(waiting), self._rng.choice([1, 8])))
        added = sorted(drawn, key=lambda gang: gangs[gang].turn)[:1]
        return Scope(sorted([*added, *(gang for gang in lifted if not lifted[gang].stopped)]), nodes), lifted

    def _nodes(self) -> Flags:
        """A spine and some other leaves. The longer nothing is gained, the more often a second spine."""
        tree, rng = self._tree, self._rng
        self._due = self._due or self._targets()
        leaves = self._around(self._due.pop())
        if rng.random() < min(0.6, self._failures / 8):
            leaves += self._around([rng.randrange(tree.size)])
        else:
            leaves += rng.sample(range(tree.count[tree.leaf]), min(_OTHER_LEAVES, tree.count[tree.leaf]))
        return tree.inside(tree.leaf, leaves)

    def _targets(self) -> list[list[int]]:
        """For each spine with new pods, the nodes of one of its gangs. The dearest tend to come last.

        One node is drawn at random, since gangs that wait may fit anywhere.
        """
        rng, decisions = self._rng, self._solution.decisions
        costs: Counter[int] = Counter()
        for gang, change in decisions.items():
            own = self._best.goal.costs_of(self._problem, gang, change)
            staged = (cost * self._weights[at] for at, cost in own if cost > 0 and at < self._staged)
            costs[self._solution.cause_of(gang, change)] += sum(staged)
        dearest = sorted(costs, key=lambda gang: -(1000 + costs[gang]) * rng.random())
        by_spine: dict[int, list[int]] = {}
        for nodes in (*(decisions[gang].nodes for gang in dearest), [rng.randrange(self._tree.size)]):
            if nodes:
                by_spine.setdefault(self._spine(nodes[0]), nodes)
        return list(by_spine.values())[::-1]

    def _spine(self, node: int) -> int:
        return self._tree.path[self._depth][node]

    def _around(self, nodes: list[int]) -> list[int]:
        """The leaves of some nodes, and of their spine as many others as are not too many."""
        tree, spine = self._tree, self._spine(nodes[0])
        own = {tree.path[tree.leaf][node] for node in nodes}
        leaves = tree.under(self._depth, spine, tree.leaf)
        most = int(len(leaves) * _NODES * self._growth) // len(tree.nodes(self._depth, spine))
        others = [leaf for leaf in leaves if leaf not in own]
        return [*sorted(own), *self._rng.sample(others, min(len(others), max(1, most - len(own))))]
