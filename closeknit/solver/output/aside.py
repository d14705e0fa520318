"""Why a gang waits although there is room: the room is set aside."""

from closeknit.models import Gang
from closeknit.models.reasons import cause
from closeknit.numerics.arrays import Flags
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.output.shortage import Reason


def set_aside_from(builder: ProblemBuilder, gang: Gang, useful: Flags) -> Reason:
    """`useful` are the nodes with room for one of its pods. A hold ends soonest, so it is named first."""
    aside, cluster = builder.standing.aside, builder.cluster
    nodes = sorted(node for node in aside.barred(gang.name) if node in cluster.number)
    nodes = [node for node in nodes if useful[cluster.number[node]]]
    if holders := [holder for node in nodes if (holder := aside.holder_against(gang.name, node))]:
        return "restart", [cause("heldForRestart", gang=holders[0].gang)]
    if gang.spares and (choice := aside.choice(gang.name)):
        return "spares", [cause("noRoomForSpares", nodes=gang.spares.count, level=choice.level or "")]
    return "spares", [cause("keptAsSpares", nodes=len(nodes))]
