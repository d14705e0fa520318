"""Start the gangs of one piece, wherever the flow is whole. They need no particular bin."""

from collections import defaultdict

import numpy as np

from closeknit.solver.milp.arcflow.assignment import BinAssignment, BinLoad
from closeknit.solver.milp.arcflow.packing_graph import Arc, Item
from closeknit.solver.milp.arcflow.paths import ONE, Paths, Pattern


def assign_single_piece(assignment: BinAssignment, paths: Paths, upper: bool) -> None:
    """Fill the bins of one layer. The lower comes last, so it may take any idle node that is left."""
    wanting: dict[Item, list[Pattern]] = defaultdict(list)
    for pattern in paths.patterns:
        if pattern.single:
            wanting[pattern.pieces[0].item].append(pattern)

    def put(arc: Arc, number: int) -> bool:
        for pattern in wanting[arc.item]:
            load = BinLoad(number, pattern.pieces[0].pods, arc.head)
            if pattern.times >= ONE and assignment.start(pattern.entry, [load]):
                pattern.times -= 1
                return True
        return False

    tree = assignment.solution.tree
    states = assignment.upper_states() if upper else assignment.node_state
    # Nodes in the fullest leaves go first, which keeps the emptiest whole.
    leaves = tree.total(assignment.solution.free_count, tree.leaf)[tree.domain[tree.leaf]]
    order = np.arange(len(states)) if upper else np.argsort(leaves, kind="stable")
    for number, state in zip(order.tolist(), states[order].tolist(), strict=True):
        filling = next((filling for filling in paths.fillings.get(state, ()) if filling.times >= ONE), None)
        if filling:
            filling.times -= 1
            for arc in filling.arcs:
                if not put(arc, number) and not upper:  # on a node, each step builds on the last
                    break
