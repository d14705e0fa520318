"""The spares that each gang would get, in numbers."""

from collections.abc import Sequence

from closeknit.models import Gang
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.spare_nodes import SpareNodes
from closeknit.state.aside import SetAside


def spare_nodes(aside: SetAside, cluster: ClusterData, gangs: Sequence[Gang]) -> tuple[SpareNodes, ...]:
    choices = {
        at: choice for at, gang in enumerate(gangs) if gang.spares and (choice := aside.choice(gang.name))
    }
    names = enumerate(gang.name for gang in gangs) if choices else ()
    exempt = frozenset(at for at, name in names if aside.borrows(name) or aside.recovers(name))
    return tuple(
        SpareNodes(gang, cluster.tree.depth(choice.level), cluster.named(choice.nodes), exempt)
        for gang, choice in choices.items()
    )
