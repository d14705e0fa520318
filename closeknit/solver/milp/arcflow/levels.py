"""Which level the upper bins of a arc-flow model should be."""

from collections import Counter
from collections.abc import Iterable

from closeknit.solver.milp.arcflow.model import ArcFlowModel, modelled
from closeknit.solver.milp.arcflow.packing_graph import TooLargeError
from closeknit.solver.problem.modes import modes
from closeknit.solver.solution.solution import Solution

_WIDEST_BIN = 160
"""Idle nodes in a domain. The arcs of an upper layer grow with the square of this."""


def depths(solution: Solution, gangs: Iterable[int]) -> list[int | None]:
    """The narrowest level and those that gangs name, by how many GPUs they confine. Last comes none."""
    tree, problem = solution.tree, solution.problem
    confined = Counter({tree.leaf: 0})
    specs = Counter(problem.spec_of(gang) for gang in gangs if modelled(problem.gangs[gang]))
    for spec, count in specs.items():
        mode = modes(tree, spec)[0]
        sliced = (at for at, step in enumerate(mode.demands[0].steps) if step > 1)
        confined[max(mode.within, max(sliced, default=0))] += count * spec.need
    idle = solution.idle().astype(int)
    narrow = (at for at in confined if 0 < at <= tree.leaf)
    usable = [at for at in narrow if tree.total(idle, at).max(initial=0) <= _WIDEST_BIN]
    # A wider level has the larger model and sees fewer hops, so it must matter much more to go first.
    usable.sort(key=lambda at: (-confined[at] * 8**at, -at))
    return [*usable, None]


def build(solution: Solution, gangs: Iterable[int], depth: int | None) -> ArcFlowModel | None:
    """The model of the gangs that it can stand for, unless it would be empty or too large."""
    chosen = [gang for gang in gangs if modelled(solution.problem.gangs[gang])]
    try:
        model = ArcFlowModel(solution, chosen, depth) if chosen else None
    except TooLargeError:
        return None
    return model if model and model.entries else None
